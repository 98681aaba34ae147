"""How far each element of a tensor may be from its golden, and why."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from opgold.golden.compare import Array, distance, finite
from opgold.golden.tolerance import flips_too_many, loses_values, plain_bound, says_nothing
from opgold.suite.inputs import is_float

Floats = NDArray[np.float64]

_NEARLY_NOTHING = 1e-5  # on a scale of one: a Sigmoid that is held to this is known to be off, whatever its value


@dataclass(frozen=True)
class Allowance:
    """An element is right if it is off by at most `bound`, and lies in one of the `ranges`, if there are any."""

    bound: Floats
    reason: str
    ranges: Floats | None = None  # [candidate, lowest or highest, *shape], where a decision leaves only some values
    rankings: Any = None  # which of TopK's rankings each index is in. None may hold an index twice.

    def refuses(self, actual: Array, golden: Array) -> NDArray[np.bool_]:
        error = distance(actual, golden)
        bad = error > self.bound
        if self.ranges is not None:
            got = finite(actual)
            bad |= (error > 0) & ~((self.ranges[:, 0] <= got) & (got <= self.ranges[:, 1])).any(0)
        if self.rankings is not None:
            bad |= (error > 0) & (self._repeated(actual) | self._repeated(golden))  # a stored golden may be wrong
        return np.asarray(bad)

    def _repeated(self, indices: Array) -> NDArray[np.bool_]:
        places = np.stack([self.rankings.ravel(), finite(indices).ravel()], -1)
        _, which, counts = np.unique(places, axis=0, return_inverse=True, return_counts=True)
        return np.asarray(counts[which] > 1).reshape(indices.shape)


@dataclass(frozen=True)
class Spread:
    """What the noisy oracle found for one tensor. `questions.py` makes it."""

    exact: Array
    ranges: Floats  # as an `Allowance` has them
    decided: bool  # they come from a decision, not from a standard deviation
    marks: list[str]
    spoilt: Any = None  # which elements an overflow changes, if it changes any
    node: str | None = None  # the first that overflows
    overflow: str = ""  # the same, for people
    rankings: Any = None  # as an `Allowance` has them

    def allowance(self, golden: Array, precision: str, least: Any, reason: str) -> Allowance:
        """The ranges, each wider by the plain bound, and at least `least`. They move with a golden beyond them."""
        want, exact = finite(golden), finite(self.exact)
        ranges = np.where(np.isfinite(self.exact.astype(np.float64)), np.nan_to_num(self.ranges), 0.0)
        plain = plain_bound(np.maximum(np.abs(ranges), np.abs(want)), precision)  # a step from zero is rounded too
        ranges += np.stack([-plain[:, 0], plain[:, 1]], 1)
        agrees = ((ranges[:, 0] <= want) & (want <= ranges[:, 1])).any(0)
        ranges = np.where(agrees, ranges, ranges[:1] + (want - exact))
        bound = np.asarray(np.maximum(np.abs(ranges - want).max((0, 1)), least))
        if not self.decided:
            return Allowance(bound, reason)
        return Allowance(bound, reason, np.concatenate([ranges, [[want - least, want + least]]]), self.rankings)

    def is_vacuous(self, actual: Array, golden: Array, allowance: Allowance, steps: Any) -> bool:
        """Rule 5, for a result that needed this allowance."""
        want, error, bound = finite(golden), distance(actual, golden), allowance.bound
        if "TOSS_UP" in self.marks:
            return True
        if golden.dtype == bool:
            return bool(np.mean(bound >= 1) > 1 / 2) or flips_too_many(want, error)
        negligible = _NEARLY_NOTHING if "SQUASHED" in self.marks else 0.0
        if bound.max() < negligible:
            return False
        if len(self.ranges) == 1 and says_nothing(want, bound, whole_numbers=not is_float(golden.dtype)):
            return True
        has_rivals = (self.ranges != self.ranges[0]).any((0, 1))  # another candidate may be any distance away
        error = np.where(has_rivals | (bound < negligible) | (error <= steps), 0.0, error)
        if self.decided and "BLURRED" not in self.marks:
            return flips_too_many(want, error)
        return loses_values(want, error)
