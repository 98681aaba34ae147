"""Seeded tensors that are identical on every numpy and processor.

numpy's generators may change between releases. These take their bits from SHAKE-128 and use only arithmetic that
IEEE 754 fixes exactly.
"""

import hashlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import DTypeLike, NDArray

from opgold.errors import BadInput
from opgold.worker.job import Tensors


@dataclass(frozen=True)
class Seeded:
    """A tensor yet to be drawn. Its name is part of the seed, so two inputs of a case differ."""

    low: float
    high: float
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    seed: int

    def __post_init__(self) -> None:
        if not self.low < self.high or not math.isfinite(self.high - self.low):
            raise BadInput(f"A seeded tensor needs finite bounds with low < high, not {self.low} and {self.high}.")
        if any(not isinstance(size, int | np.integer) or size < 0 for size in self.shape):
            raise BadInput(f"A shape is made of whole numbers from zero up, not {self.shape}.")

    def draw(self, name: str) -> NDArray[Any]:
        stream = hashlib.shake_128(f"{self.seed}:{name}".encode()).digest(4 * math.prod(self.shape))
        words = np.frombuffer(stream, "<u4")
        if not is_float(self.dtype):
            offsets = (words.astype(np.uint64) * np.uint64(self.high - self.low)) >> np.uint64(32)
            return np.array(offsets.astype(np.int64) + int(self.low), self.dtype).reshape(self.shape)
        values: NDArray[Any] = (words * 2.0**-32 * (self.high - self.low) + self.low).astype(self.dtype)
        values[values.astype(np.float64) >= self.high] = self.low  # rounding must not reach the open end
        return values.reshape(self.shape)


def uniform(
    low: float = -1.0, high: float = 1.0, *, shape: Sequence[int], dtype: DTypeLike = "float32", seed: int = 0
) -> Seeded:
    """Floats in [low, high). Signed by default, since inputs that are all positive hide bugs."""
    if not is_float(_dtype(dtype)):
        raise BadInput(f"uniform() makes floats. For {_dtype(dtype)}, use integers().")
    return Seeded(low, high, tuple(shape), _dtype(dtype), seed)


def integers(low: int, high: int, *, shape: Sequence[int], dtype: DTypeLike = "int64", seed: int = 0) -> Seeded:
    """Whole numbers in [low, high)."""
    kind = _dtype(dtype)
    if is_float(kind):
        raise BadInput(f"integers() makes whole numbers. For {kind}, use uniform().")
    limits = None if kind == np.bool_ else ml_dtypes.iinfo(kind)  # type: ignore[no-untyped-call]
    least, most = (limits.min, limits.max) if limits else (0, 1)
    if low < least or high - 1 > min(most, 2**63 - 1) or high - low > 2**32:
        raise BadInput(f"integers({low}, {high}) must fit {kind} and span at most 2**32 values.")
    return Seeded(low, high, tuple(shape), kind, seed)


@cache  # a dtype is slow to give its name
def is_float(dtype: np.dtype[Any]) -> bool:
    """True for bfloat16 and the 8-bit floats too."""
    return "float" in dtype.name


def materialise(values: Mapping[str, Any]) -> Tensors:
    """Arrays for what a suite wrote. Plain Python floats become float32, and integers int64."""
    return {name: _array(name, value) for name, value in values.items()}


def _array(name: str, value: Any) -> Any:
    if isinstance(value, Seeded):
        return value.draw(name)
    if isinstance(value, TensorSequence):
        return [_array(f"{name}[{index}]", item) for index, item in enumerate(value)]
    if value is None:
        return None
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise BadInput(f"{name!r} is not a tensor: {error}") from error
    if array.dtype.kind in "US":
        return array.astype(str).astype(object)
    written_in_python = not isinstance(value, np.ndarray | np.generic)
    return array.astype(np.float32) if written_in_python and array.dtype == np.float64 else array


class TensorSequence(list[Any]):
    """An ONNX sequence, as opposed to the rows of one tensor."""


def _dtype(dtype: DTypeLike) -> np.dtype[Any]:
    try:
        return np.dtype(dtype)
    except TypeError:
        raise BadInput(f"Unknown dtype {dtype!r}. Use a numpy name, such as float32, bfloat16 or int8.") from None
