"""Confidence intervals for timing. Pure functions: no clock is read here."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

# A measurement looks at its interval about ten times before it stops, and each look is a chance to be wrong.
# At this level per look, the chance of a false "slow" over all of them stays under 1%, even right at the budget.
CONFIDENCE = 0.998
FEWEST_SAMPLES = 3
_TRIMMED = 0.2  # of the samples at each end: those that met another process
_FEWEST_TO_TRIM = 10
_FEWEST_TO_GIVE_UP = 5  # three samples leave an interval so wide that even a tenfold difference may be unclear
# If processes are of two speeds, one side alone draws the slow one 3 times running up to once in 64; 5 times, in 1024.
FEWEST_PROCESSES = 5
_PROCESS_BIAS = 10e-6  # seconds that a process may add to each call, all its life
_UNBIASED_FROM = 0.0005  # seconds a call; that bias is then under 2%, and is left to the budget's own margin


@dataclass(frozen=True)
class Interval:
    value: float
    low: float
    high: float

    def against(self, limit: float) -> str:
        """ "slow" only when all of it is past the limit."""
        return "slow" if self.low > limit else "within" if self.high <= limit else "inconclusive"

    def settles(self, limits: Sequence[float]) -> bool:
        """Whether it is clear of every limit. With none, there is always more to learn."""
        return bool(limits) and all(self.against(limit) != "inconclusive" for limit in limits)

    def widened(self, factor: float) -> "Interval":
        return Interval(self.value, self.low / factor, self.high * factor)


def process_bias(seconds: float) -> float:
    """The factor by which two processes may differ on a model of this speed, however many samples they give."""
    return 1.0 if seconds >= _UNBIASED_FROM else 1 + _PROCESS_BIAS / max(seconds, 1e-9)


def ratio_interval(times: Sequence[float], baseline: Sequence[float]) -> Interval:
    """The typical ratio of paired times: the trimmed mean of its logarithm, with Tukey and McLaughlin's interval."""
    logs = sorted(math.log(max(time, 1e-12) / max(base, 1e-12)) for time, base in zip(times, baseline, strict=True))
    count, cut = len(logs), int(_TRIMMED * len(logs)) if len(logs) >= _FEWEST_TO_TRIM else 0
    if count < FEWEST_SAMPLES:
        raise ValueError(f"an interval needs {FEWEST_SAMPLES} samples")
    kept = logs[cut : count - cut]
    centre = math.fsum(kept) / len(kept)
    winsorised = [kept[0]] * cut + kept + [kept[-1]] * cut
    mean = math.fsum(winsorised) / count
    error = math.sqrt(math.fsum((value - mean) ** 2 for value in winsorised) / (len(kept) * (len(kept) - 1)))
    margin = min(student_t(CONFIDENCE, len(kept) - 1) * error, 50.0)
    return Interval(math.exp(centre), math.exp(centre - margin), math.exp(centre + margin))


def next_look(rounds: int, seconds_a_round: float, seconds_left: float) -> int:
    """How many more rounds to take before looking again. Zero means that time is up."""
    affordable = int(seconds_left / max(seconds_a_round, 1e-9))
    if rounds == 0:
        return max(FEWEST_SAMPLES, min(20, int(0.5 / max(seconds_a_round, 1e-9))))
    return max(int(rounds < _FEWEST_TO_GIVE_UP), min(affordable, max(2, rounds // 2)))


def rounds_a_process(seconds_a_round: float) -> int:
    """Enough to learn its speed, and few enough to cost less than starting it."""
    return max(FEWEST_SAMPLES, min(40, int(0.2 / max(seconds_a_round, 1e-9))))


@cache
def student_t(confidence: float, freedom: int) -> float:
    """The t within which, either side of zero, Student's distribution has this much of its mass."""
    freedom = min(freedom, 200)  # beyond this it barely narrows, and erring wide is safe
    low, high = 0.0, math.pi / 2
    for _ in range(50):
        angle = (low + high) / 2
        low, high = (angle, high) if _central_mass(angle, freedom) < confidence else (low, angle)
    return math.sqrt(freedom) * math.tan(high)


def _central_mass(angle: float, freedom: int) -> float:
    """The finite series for whole degrees of freedom, in the angle whose tangent is t / sqrt(freedom)."""
    odd = freedom % 2
    term, total = math.cos(angle) if odd else 1.0, 0.0
    for power in range(odd, freedom - 1, 2):
        total += term
        term *= math.cos(angle) ** 2 * (power + 1) / (power + 2)
    return (angle + math.sin(angle) * total) * 2 / math.pi if odd else math.sin(angle) * total
