"""A value together with its noisy samples, and the bound that they give each element.

The bound is Student's t for one chance in 1,000 that any element passes it, which is usually 5 to 10 standard
deviations. Six samples alone would need 60 over a million elements. So an element's spread borrows from those of like
magnitude and place, as far as they prove alike.
"""

import math
from dataclasses import dataclass
from enum import Flag, auto
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from opgold.golden.evaluators import as_wide, declared_float

SAMPLES = 6
_CHANCE = 1e-3  # that any element of a tensor is beyond its bound, if every rounding were as bad as the noise
_GROUP = 16  # fewer elements than this teach nothing about each other's spread
# The mean and variance of log(estimated / true variance) over six normal samples: digamma(3) - log(3), and trigamma(3).
_LOG_BIAS, _LOG_VARIANCE = -0.176, 0.395
_MOST_BORROWED = 100  # degrees of freedom

Range = tuple[Any, Any]  # the lowest and the highest of each element


class Mark(Flag):
    """What a value has been through."""

    NONE = 0
    COMPUTED = auto()  # float arithmetic, since it was last quantised
    DEQUANTISED = auto()
    STEP = auto()  # it is a quantised result of arithmetic, at most moved since
    QUANTISED = auto()  # such a result feeds it
    NARROWED = auto()  # a product feeds it whose factor a kernel may round to fewer bits
    CLOSE_CALL = auto()
    SQUASHED = auto()  # it comes from a function such as Sigmoid, whose results are on a scale of one
    BLURRED = auto()  # it was rounded to steps, but rounding upstream spans several of them
    TOSS_UP = auto()  # a ranking in which nearly anything could win
    RESHAPED = auto()  # a close call decides its shape


class Overflow(NamedTuple):
    value: Any  # what the value becomes if everything too large for its type turns into an infinity
    node: str
    text: str
    order: int


@dataclass(frozen=True)
class Sampled:
    exact: Any
    samples: tuple[Any, ...] = ()  # none if no rounding reaches it
    # After a decision, each element lies in one of these. A few samples would miss a flip, or blur it.
    ranges: tuple[Range, ...] = ()
    marks: Mark = Mark.NONE
    overflow: Overflow | None = None
    rankings: Any = None  # for TopK's indices, a number for each ranking that they make up

    def sample(self, index: int) -> Any:
        return self.samples[index] if self.samples else self.exact

    def bound(self) -> Any:
        return spread(self.exact, self.samples)

    def around(self) -> tuple[Range, ...]:
        """Its ranges, or the one that its samples give."""
        if self.ranges or not self.samples:
            return self.ranges or ((self.exact, self.exact),)
        centre, bound = real(self.exact), self.bound()
        if declared_float(self.exact) is None:
            bound = np.floor(bound)
        return ((like(self.exact, centre - bound), like(self.exact, centre + bound)),)

    def hull(self) -> Range:
        lows, highs = zip(*self.around(), strict=True)
        return np.min([*map(real, lows)], 0), np.max([*map(real, highs)], 0)


def real(array: Any) -> Any:
    return np.asarray(array, np.float64)


def like(model: Any, array: Any) -> Any:
    """`array` as a value of the same type as `model`. Floats are not rounded."""
    if (declared := declared_float(model)) is not None:
        return as_wide(array, declared)
    if model.dtype.kind in "iub":
        limits = (0, 1) if model.dtype == bool else (np.iinfo(model.dtype).min, np.iinfo(model.dtype).max)
        array = np.clip(array, *limits)
    return np.asarray(array).astype(model.dtype)


def spread(exact: Any, samples: tuple[Any, ...]) -> Any:
    """How far rounding can move each element: its standard deviation, times Student's t for the tensor's size."""
    centre = real(exact)
    squares, counted = np.zeros(centre.shape), np.zeros(centre.shape, np.int8)
    for sample in samples:
        square = np.square(real(sample) - centre)
        usable = np.isfinite(square)  # noise may have left a function's domain
        squares += np.where(usable, square, 0.0)
        counted += usable
    variance = np.where(counted, squares / np.maximum(counted, 1), np.inf if samples else 0.0)
    variance[~np.isfinite(centre)] = 0.0
    noisy = (variance > 0) & (variance < np.inf)
    bound = np.sqrt(variance, out=np.empty(centre.shape))
    if count := int(noisy.sum()):
        bound *= _student(SAMPLES, count)
    if count >= _GROUP:
        moderated, freedom = _moderated(variance[noisy], [np.frexp(centre[noisy])[1] + 1100, *np.nonzero(noisy)])
        bound[noisy] = np.minimum(bound[noisy], _student(freedom, count) * np.sqrt(moderated))
    return bound


def _moderated(variance: Any, factors: list[Any]) -> tuple[Any, float]:
    """Each variance, raised towards what its magnitude and its place on each axis predict, and its degrees of freedom.

    Alone, six samples would need a factor of 60 over a million elements. This is a moderated t: the better the
    prediction fits, the more an element borrows from the others. None is lowered, so an outlier keeps its own.
    """
    logs = np.log(variance)
    residual = logs - logs.mean()
    sized = [(groups, np.bincount(groups)) for groups in factors]
    for groups, sizes in sized * 2:
        residual -= np.where(sizes >= _GROUP, np.bincount(groups, residual) / np.maximum(sizes, 1), 0.0)[groups]
    borrowed = 2 / max(float(residual.var()) - _LOG_VARIANCE, 2 / _MOST_BORROWED)
    predicted = np.exp(logs - residual - _LOG_BIAS)
    return np.maximum(variance, (borrowed * predicted + SAMPLES * variance) / (borrowed + SAMPLES)), borrowed + SAMPLES


def _student(freedom: float, count: int) -> float:
    """The quantile of Student's t that `count` elements all stay within, from the normal one."""
    normal = NormalDist().inv_cdf(_CHANCE / 2 / count)
    return math.sqrt(freedom * math.expm1(normal**2 * (freedom - 1.5) / (freedom - 1) ** 2))
