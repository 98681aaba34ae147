"""The parts of the tolerance rule that need no oracle.

The plain bound is one unit in the last place (ULP) for 16 bits. The wider types get more, so that most right results
cost no further run of the oracle.

With no oracle, an element may be off by a share of its own size and its neighbours', which are the least slice through
it that has 8 values. That share covers four layers' rounding, and for 16 bits grows as the root of a file's products,
up to 40. After products in 8 bits it is 15%, with a signal 35 dB above the noise after one product and 25 dB after ten:
LiteRT's own kernels differ by 11% and 32 dB after 13 layers.

An allowance says nothing, and the output is unchecked, if no element is held to better than half of itself, or if too
many really are that far off. The shares below say how many.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import ml_dtypes
import numpy as np

from opgold.suite.case import Tolerance


@dataclass(frozen=True)
class Precision:
    dtype: np.dtype[Any]
    roundoff: float  # the largest relative error of one rounding
    smallest: float  # the absolute error near zero. Only float16 is not flushed to zero below its normal numbers.
    largest: float
    plain: float  # a relative error that needs no explaining
    unaided: float  # the share of its own size, and of its neighbours', by which an element may be off with no oracle


# Narrower floats, such as the 8-bit ones, have no entry and must match exactly.
PRECISIONS = {
    # The oracle's own float64 rounds too, so this roundoff is four times the type's.
    "float64": Precision(np.dtype(np.float64), 2.0**-51, 2.0**-1022, np.inf, 1e-10, 1e-9),
    "float32": Precision(np.dtype(np.float32), 2.0**-24, 2.0**-126, 3.4028234663852886e38, 1e-5, 1e-4),
    "float16": Precision(np.dtype(np.float16), 2.0**-11, 2.0**-24, 65504.0, 1e-3, 5e-3),
    "bfloat16": Precision(np.dtype(ml_dtypes.bfloat16), 2.0**-8, 2.0**-126, 3.3895313892515355e38, 8e-3, 4e-2),
}
FAR = 1 / 2  # of a value: to be this far off is to have lost it
RUINED_DB = 10  # of signal to noise, below which the error of a quantised output is a third of its size
# With no oracle, after products in 8 bits: as a `Precision.unaided`, and the least signal to noise after one product.
_UNAIDED_IN_EIGHT_BITS, _EIGHT_BITS_DB = 0.15, 35
_FEW_LAYERS, _MOST_GROWTH = 4, 10**0.5  # what a `Precision.unaided` covers, and how far depth may widen a bound
_LOST_SHARE = 0.01  # of an output's elements. Fewer may be ill-conditioned, as near a pole.
_FLIPPED_SHARE = 1 / 4  # tossing a coin would flip half
_LOST_OF_SLICE = 0.4  # a row that is zeroed loses only its larger values, which may be under half of them
_MASK = -1e4  # and below: it stands for minus infinity, and says nothing of the size of its neighbours
_FILL, _FILL_GAP = 1e3, 100  # a repeated value this large, and this many times any other, is a mask of either sign
_SWAMPED_SHARE = 0.05  # of an output's elements. Fewer may be sums that happen to come out near zero.
SLICE = 8  # elements: the fewest that have a size of their own
# Of the whole tensor's size. A slice that is smaller may be what a cancellation left, with the whole's rounding.
_LEAST_UNAIDED, _LEAST_LOST = 1e-3, 1e-5


@dataclass(frozen=True)
class Arithmetic:
    """What a target does beyond what the model says."""

    precision: str | None = None  # "float16" if a converter or the runtime lowered the model
    sums_in_float16: bool = False
    quantised: str | None = None  # "int8" or "dynamic int8", or another width, if a converter quantised the model
    weight_only_in_int8: bool = False  # floats that meet dequantised weights in a product may be quantised too
    spared: Collection[str] = ()  # the nodes that `precision` leaves alone, since they fell back to the CPU
    unquantised: Collection[str] = ()  # the outputs that `quantised` does not reach

    @classmethod
    def of(cls, precision: str | None, sums_in_float16: bool) -> "Arithmetic":
        """`precision` is what a converter or a runtime says that it lowered the model to."""
        return cls(None, sums_in_float16, precision) if "int" in (precision or "") else cls(precision, sums_in_float16)

    @property
    def bits(self) -> int:
        return int(str(self.quantised).partition("int")[2])

    @property
    def is_dynamic(self) -> bool:
        return str(self.quantised).startswith("dynamic")

    def of_output(self, name: str) -> "Arithmetic":
        return replace(self, quantised=None if name in self.unquantised else self.quantised, unquantised=())

    def type_of(self, declared: np.dtype[Any], node: str | None = None) -> str:
        return (self.precision if declared.itemsize > 2 and node not in self.spared else None) or declared.name


def is_explicit(tolerance: Tolerance) -> bool:
    return (tolerance.rtol, tolerance.atol, tolerance.of_scale) != (None, None, None)


def explicit_bound(golden: Any, tolerance: Tolerance) -> Any:
    size = np.abs(golden)
    return (tolerance.atol or 0) + (tolerance.rtol or 0) * size + (tolerance.of_scale or 0) * size.max(initial=0.0)


def plain_bound(golden: Any, precision: str) -> Any:
    grade = PRECISIONS.get(precision)
    return grade.plain * np.abs(golden) + grade.smallest if grade else np.zeros(golden.shape)


def unaided_bound(golden: Any, precision: str, layers: int = 1) -> Any:
    """For a model that the oracle cannot evaluate, where nothing tells what feeds an element."""
    if not (grade := PRECISIONS.get(precision)):
        return np.zeros(golden.shape)
    share = grade.unaided * (_growth(layers / _FEW_LAYERS) if grade.dtype.itemsize == 2 else 1)  # wider ones have room
    return share * (np.abs(golden) + _typical(golden, _LEAST_UNAIDED)) + grade.smallest


def eight_bit_bound(golden: Any) -> Any:
    return _UNAIDED_IN_EIGHT_BITS * (np.abs(golden) + _typical(golden, _LEAST_UNAIDED))


def eight_bit_decibels(layers: int) -> float:
    """The least signal to noise that so many products in 8 bits leave."""
    return float(_EIGHT_BITS_DB - 20 * np.log10(_growth(layers)))


def _growth(layers: float) -> float:
    """The errors of layers add up as a random walk."""
    return float(np.clip(layers**0.5, 1, _MOST_GROWTH))


def _typical(golden: Any, least: float) -> Any:
    """The size of each element's neighbours: that of the least slice through it, so boxes do not set scores'."""
    size = np.where(_is_mask(golden), 0.0, np.abs(golden))
    whole = found = size.sum() / max(np.count_nonzero(size), 1)
    for axis in range(size.ndim):
        others = tuple(each for each in range(size.ndim) if each != axis)
        counts = np.count_nonzero(size, others, keepdims=True)
        means = size.sum(others, keepdims=True) / np.maximum(counts, 1)
        found = np.minimum(found, np.where(counts >= SLICE, means, whole))
    return np.maximum(found, least * whole)


def _is_mask(golden: Any) -> Any:
    size = np.abs(golden)
    top = size == size.max(initial=_FILL)
    filled = top.sum() > 1 and size.max() > _FILL_GAP * size[~top].max(initial=0.0)
    return (golden <= _MASK) | (top & filled)


def loses_values(golden: Any, error: Any) -> bool:
    lost = _lost(golden, error)
    return bool(np.mean(lost) > _LOST_SHARE) or fills_a_slice(lost)


def loses_a_slice(golden: Any, error: Any) -> bool:
    return fills_a_slice(_lost(golden, error))


def signal_to_noise(golden: Any, error: Any) -> float:
    """In decibels."""
    return float(10 * np.log10(np.square(golden).sum() / np.square(error).sum()))


def flips_too_many(golden: Any, error: Any) -> bool:
    """A close call that tips loses a value, and is right all the same, but only while such calls are the exception."""
    return bool(_lost(golden, error).sum() > max(SLICE / 2, _FLIPPED_SHARE * golden.size))


def _lost(golden: Any, error: Any) -> Any:
    return error > FAR * np.maximum(np.abs(golden), _typical(golden, _LEAST_LOST))


def fills_a_slice(chosen: Any) -> bool:
    """Whether much of one row or one channel is chosen, however small a share of the tensor that is."""
    axes = range(chosen.ndim)
    slices = [tuple(axes[-1:]), *(tuple(each for each in axes if each != axis) for axis in axes)]
    shares = (np.mean(chosen, each) for each in slices)
    return any(chosen.size >= SLICE * share.size and (share > _LOST_OF_SLICE).any() for share in shares)


def swamps_values(golden: Any, error: Any, precision: str) -> bool:
    """With no oracle: whether small values were lost, which may or may not owe anything to their large neighbours."""
    size = np.abs(golden)
    lost = (error > FAR * size) & (size > PRECISIONS[precision].unaided / 10 * _typical(golden, _LEAST_UNAIDED))
    return bool(lost.sum() > max(1, _SWAMPED_SHARE * lost.size))


def says_nothing(golden: Any, bound: Any, *, whole_numbers: bool) -> bool:
    """Whether no element that rounding reaches is held to better than half of itself."""
    if whole_numbers and bound.max() <= 1:
        return False
    live = golden > _MASK
    return bool((bound >= FAR * _size(golden, whole_numbers))[live].all() and live.any())


def step_says_nothing(golden: Any, step: Any, moved: Any, *, whole_numbers: bool) -> bool:
    """Whether the values that are within two steps of zero are all that there is, or fill a slice that moved."""
    small = step >= FAR * _size(golden, whole_numbers)
    enough = golden.size >= SLICE or not whole_numbers  # for the median to stand for the zero point
    return bool(enough and (small[golden > _MASK].all() or fills_a_slice(small & moved)))


def _size(golden: Any, whole_numbers: bool) -> Any:
    return np.abs(golden - np.median(golden) if whole_numbers and np.ptp(golden) else golden)  # for its zero point
