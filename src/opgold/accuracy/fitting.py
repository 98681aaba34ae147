"""Fits samples, as people save them, to what the model takes. Each liberty gets a note."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from opgold.formats.ports import Port
from opgold.suite.inputs import is_float
from opgold.worker.job import Tensors


class Fitter:
    """What it cannot fit it leaves as it is, for the strict reader to refuse."""

    def __init__(self, ports: Sequence[Port]) -> None:
        self._ports = {port.name: port for port in ports}
        self._needed = [port.name for port in ports if not port.has_default]
        self.notes: dict[str, None] = {}  # each once, in order

    def rows(self, arrays: Tensors, stem: str = "") -> list[Tensors]:
        """The samples in one file: several if it stacks them along a first axis that the model has no room for."""
        named = self._named(arrays, stem)
        counts = {self._stacked(name, value) for name, value in named.items()}
        if len(counts) == 1 and (count := counts.pop()):
            return [{name: value[row, ...] for name, value in named.items()} for row in range(count)]
        return [named]

    def fit(self, sample: Tensors) -> Tensors:
        return {name: self._fit(name, value) for name, value in sample.items()}

    def _named(self, arrays: Tensors, stem: str) -> Tensors:
        by_position = {f"arr_{index}": name for index, name in enumerate(self._ports)}  # as numpy.savez calls them
        renamed = {name if name in self._ports else by_position.get(name, name or stem): name for name in arrays}
        named = {new: arrays[old] for new, old in renamed.items()} if len(renamed) == len(arrays) else arrays
        if len(arrays) == len(self._needed) == 1 and not named.keys() & self._ports.keys():
            ((name, value),) = arrays.items()
            if name:
                self.notes[f"Took the samples' {name} for the input {self._needed[0]}."] = None
            return {self._needed[0]: value}
        if named.keys() >= {*self._needed} and (extra := [name for name in named if name not in self._ports]):
            self.notes[f"Did not use the samples' {', '.join(extra)}, since the model has no such input."] = None
            return {name: value for name, value in named.items() if name in self._ports}
        return named

    def _stacked(self, name: str, value: Any) -> int:
        port = self._ports.get(name)
        if not (port and isinstance(value, np.ndarray) and value.ndim) or _takes(port, value.shape):
            return 0
        return len(value) if _takes(port, value.shape[1:]) else 0

    def _fit(self, name: str, value: Any) -> Any:
        port = self._ports.get(name)
        if not (port and isinstance(value, np.ndarray)) or port.containers:
            return value
        if not port.fits(value.shape) and port.fits((1, *value.shape)):
            self.notes[f"Gave the samples' {name} a batch axis."] = None
            value = value[None]
        if port.dtype is not None and port.dtype != value.dtype and _may_become(value, port.dtype):
            self.notes[f"Turned the samples' {name} from {value.dtype} to {port.dtype}."] = None
            value = value.astype(port.dtype)
        return value


def _takes(port: Port, shape: tuple[int, ...]) -> bool:
    return port.fits(shape) or port.fits((1, *shape))


def _may_become(value: Any, dtype: np.dtype[Any]) -> bool:
    """Integers never become floats: they are likely to be pixels that were not yet normalised."""
    with np.errstate(all="ignore"):
        if value.dtype.kind == "f" and is_float(dtype):
            return bool(np.array_equal(np.isfinite(value.astype(dtype)), np.isfinite(value)))
        return value.dtype.kind in "biu" and dtype.kind in "biu" and np.array_equal(value.astype(dtype), value)
