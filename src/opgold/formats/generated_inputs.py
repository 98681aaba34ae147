"""Makes up the inputs that a user did not give. They are the same on every run and machine."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import ml_dtypes
import numpy as np

from opgold.errors import BadInput
from opgold.formats import find_format
from opgold.formats.limits import Limits
from opgold.formats.ports import Port, Roles, Shape, describe
from opgold.suite.inputs import integers, is_float, uniform
from opgold.worker.job import Artifact, Tensors

_BATCH = 2  # with one, a kernel that mixes up its rows would pass
_LENGTH = 16
_IMAGE_SIDE = 64  # most vision networks halve it five times
_SEQUENCE_ITEMS = 2
_WORDS = ("one", "Two", "three words here", "four", "5", "naïve", "the", "a b")


@dataclass(frozen=True)
class Sizes:
    """What the user says about symbolic dimensions."""

    dims: Mapping[str, int] = field(default_factory=dict)  # by the dimension's name
    shapes: Mapping[str, tuple[int, ...]] = field(default_factory=dict)  # by the input's name

    def __post_init__(self) -> None:
        for size in (*self.dims.values(), *(size for shape in self.shapes.values() for size in shape)):
            if not isinstance(size, int | np.integer) or size < 0:
                raise BadInput(f"Sizes are whole numbers from zero up, not {size!r}.")


class InputMaker:
    seed = 0  # another gives other values

    def __init__(self, label: str, model: Artifact, sizes: Sizes, limits: Limits) -> None:
        self._label, self._model, self._sizes, self._limits = label, model, sizes, limits
        self._dims = dict(sizes.dims)
        self._length = 1
        self.made_any = False
        self.guesses: list[str] = []  # for people: the inputs whose shape or range had to be chosen

    def complete(self, ports: Sequence[Port], given: Tensors, preferred: Mapping[str, Shape] | None = None) -> Tensors:
        """Every input that the model needs. Those that are given set the symbolic sizes of the rest.

        The sizes in `preferred` are taken in place of a guess.
        """
        shapes = {}
        for port in ports:
            if isinstance(value := given.get(port.name), np.ndarray):
                shapes[port.name] = value.shape
            asked = self._sizes.shapes.get(port.name)
            if asked and (not port.fits(asked) or shapes.setdefault(port.name, asked) != asked):
                own = f"given as {list(shapes[port.name])}" if port.fits(asked) else port
                raise BadInput(f"{self._label}: --shape {list(asked)} does not fit {port.name!r}, which is {own}.")
            if port.name in shapes:
                self._bind(port, shapes[port.name])
        lacking = [port for port in ports if port.name not in given and not port.has_default]
        for port in sorted(lacking, key=lambda port: -len(port.shape or ())):  # more axes tell more about each
            if port.name not in shapes:
                shapes[port.name] = self._shape(self._narrowed(port, (preferred or {}).get(port.name)))
        self.made_any, self._length = bool(lacking), _padded_length(ports, shapes)
        made = {port.name: self._value(port, shapes[port.name]) for port in lacking}
        return {port.name: (given | made)[port.name] for port in ports if port.name in given or port.name in made}

    def another(self, port: Port, shape: tuple[int, ...], seed: int) -> Any:
        """Other values for a tensor, after `complete`."""
        return self._tensor(port, shape, self._length, seed)[0]

    @cached_property
    def _roles(self) -> Roles:
        return find_format(self._model.format).roles(self._model)

    def _bind(self, port: Port, shape: tuple[int, ...]) -> None:
        for name, size in zip(port.shape or (), shape, strict=False):
            if isinstance(name, str) and name:
                if self._sizes.dims.get(name, size) != size:
                    raise BadInput(
                        f"{self._label}: --dim {name}={self._sizes.dims[name]} contradicts the input {port.name!r}, "
                        f"which is given as {list(shape)}. Leave out one of the two."
                    )
                self._dims.setdefault(name, size)

    def _narrowed(self, port: Port, preferred: Shape | None) -> Port:
        if preferred is None:
            return port
        sizes = list(zip(port.shape or preferred, preferred, strict=True))
        for name, size in sizes:
            if isinstance(name, str) and name and isinstance(size, int):
                self._dims.setdefault(name, size)
        return replace(port, shape=tuple(size if own == "" else own for own, size in sizes))

    def _shape(self, port: Port) -> tuple[int, ...]:
        if port.dtype is None or "map" in port.containers:
            raise BadInput(f"{self._label}: opgold cannot make up the input {port.name!r}. Give it with --input.")
        if port.shape is None:
            raise BadInput(
                f"{self._label} declares no shape for its input {port.name!r}. "
                f"Give one, as in --shape {port.name}=1x3x224x224, or give the input with --input."
            )
        return tuple(
            size if isinstance(size, int) else self._size(size, port, axis) for axis, size in enumerate(port.shape)
        )

    def _size(self, name: str, port: Port, axis: int) -> int:
        if name in self._dims:
            return self._dims[name]
        rank, words = len(port.shape or ()), name.lower()
        if "+" in name:  # as in "past_length + 1"
            terms = [term.strip() for term in name.split("+")]
            size = sum(int(term) if term.isdecimal() else self._size(term, port, axis) for term in terms)
        elif forced := self._roles.forced_size(port.name, axis, rank):
            size = forced
        elif "batch" in words or (axis == 0 and rank > 1 and not re.search("seq|time|len", words)):
            size = _BATCH
        elif "channel" in words:
            size = 3
        elif re.search("height|width", words) or (rank == 4 and axis and not re.search("seq|time|len", words)):
            size = _IMAGE_SIDE
        else:
            size = _LENGTH
        if name:
            self._dims[name] = size
        return size

    def _value(self, port: Port, shape: tuple[int, ...]) -> Any:
        assert port.dtype is not None
        self._limits.check_tensor(f"{self._label}: the input {port.name!r}", shape, port.dtype)
        if "sequence" in port.containers:
            return [self._tensor(port, shape, 1, seed)[0] for seed in range(_SEQUENCE_ITEMS)]
        tensor, role = self._tensor(port, shape, self._length)
        if role or shape != port.shape:
            self.guesses.append(f"{port.name} {describe(port.dtype, shape)}" + (f" ({role})" if role else ""))
        return tensor

    def _tensor(self, port: Port, shape: tuple[int, ...], length: int, seed: int = 0) -> tuple[Any, str]:
        """The values, and what they were taken to be if that was a guess."""
        name, dtype, roles = port.name, port.dtype, self._roles
        assert dtype is not None
        words = set(re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", "_", name).lower()))

        def whole(low: int, high: int, kind: Any = dtype) -> Any:
            return integers(low, high, shape=shape, dtype=kind, seed=self.seed + seed).draw(name)

        def real(low: float, high: float, kind: Any = dtype, salt: str = "") -> Any:
            return uniform(low, high, shape=shape, dtype=kind, seed=self.seed + seed).draw(name + salt)

        if dtype.kind == "O":
            return np.array(_WORDS, object)[whole(0, len(_WORDS), np.int64).ravel()].reshape(shape), "words"
        if dtype.kind == "c":
            return np.asarray(real(-1, 1, np.float32) + 1j * real(-1, 1, np.float32, "/imaginary"), dtype), ""
        if "mask" in words and shape and (dtype.kind != "f" or "attention" in words):
            return _mask(shape, dtype), "a mask"
        if is_float(dtype):
            is_setting = math.prod(shape) <= 4 and words & {"scale", "scales", "speed", "temperature"}
            if is_setting or roles.must_be_positive(name) or dtype.name == "float8_e8m0fnu":
                return real(0.5, 1.0), "0.5 to 1"
            return real(-1, 1), ""
        if dtype.kind == "b":
            return whole(0, 2), ""
        limits = ml_dtypes.iinfo(dtype)  # type: ignore[no-untyped-call]
        if rows := roles.table_size(name):
            rows = min(rows, limits.max + 1, 2**32)
            return whole(0, rows), f"indices below {rows}"
        if roles.is_length(name) or (len(shape) <= 1 and words & {"len", "lens", "length", "lengths"}):
            lengths = np.full(shape, min(length, limits.max), dtype)
            if lengths.size > 1:
                lengths.flat[-1] -= lengths.flat[-1] // 4
            return lengths, "lengths"
        if roles.is_divisor(name):
            return whole(1, min(10, limits.max + 1)), "not zero"
        if limits.bits <= 8:
            return whole(limits.min, limits.max + 1), ""
        if roles.is_plain_number(name):
            return whole(max(-9, limits.min), 10), ""
        return whole(0, 2), "0 or 1"


def _mask(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Any:
    """All ones, but for padding at the end of the last row: masking is tried, and no row is left empty."""
    mask = np.ones(shape, dtype)
    if mask.size:
        mask.reshape(-1, shape[-1])[-1, shape[-1] - shape[-1] // 4 :] = 0
    return mask


def _padded_length(ports: Sequence[Port], shapes: Mapping[str, tuple[int, ...]]) -> int:
    """The likeliest size of the axis that a length refers to: a symbolic one other than the batch."""
    axes = [
        (declared, size)
        for port in ports
        if len(port.shape or ()) > 1 and port.name in shapes
        for declared, size in zip(port.shape or (), shapes[port.name], strict=False)
    ]
    symbolic = [size for declared, size in axes if isinstance(declared, str)]
    if max(symbolic, default=0) > _BATCH:
        return max(symbolic)
    return min((size for _, size in axes if size > _BATCH), default=1)  # the smallest is valid whichever is meant
