"""Measures what a model costs apart from inference: its load time and its memory.

Each sample comes from a fresh process, as an app's does. A used one has warm caches, and freed memory to draw on.

Memory is counted from what a Python worker held once it had imported the runtime, so it includes the model's bytes and
copies of its inputs. For the C runner and luci it is the whole process's. Reserved memory includes 8 MB of stack for
each thread, and misses a buffer that is never touched and is freed before the run ends.
"""

import random
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from opgold.engine.statistics import FEWEST_SAMPLES, next_look, ratio_interval
from opgold.engine.timing import Measurement, NotTimed, Side, SideFailed
from opgold.files import locked
from opgold.suite.budgets import Cost

_SECONDS = 10.0  # the cap when none is given
_SHUFFLER = random.Random()


def amount(cost: Cost, measures: Mapping[str, float]) -> float:
    """In seconds or megabytes. Memory is counted from what the process held once it had imported the runtime."""
    name, idle = {
        Cost.LOAD: ("load_s", ""),
        Cost.MEMORY: ("peak_memory_mb", "idle_memory_mb"),
        Cost.RESERVED: ("reserved_mb", "idle_reserved_mb"),
    }[cost]
    if name not in measures:
        raise NotTimed(f"its {cost.noun} is not measured here")
    return max(measures[name] - measures.get(idle, 0.0), 0.0)


@dataclass
class Samples:
    """Every start yields all the costs, so those that are measured between the same two sides share the starts."""

    side: Side
    baseline: Side | float
    _taken: list[dict[Side, Mapping[str, float]]] = field(default_factory=list)
    _seconds: float = 0.0

    def measure(self, cost: Cost, limits: Sequence[float], seconds: float | None, floor: float = 0.0) -> Measurement:
        """Until no limit lies inside the ratio's interval. Amounts under `floor` count as that much."""
        floor = max(floor, cost.resolution)
        rounds = FEWEST_SAMPLES - len(self._taken)
        with locked("timing"):
            while True:
                self._take(rounds)
                ours, theirs = self._amounts(cost, self.side), self._amounts(cost, self.baseline)
                ratio = ratio_interval([max(each, floor) for each in ours], [max(each, floor) for each in theirs])
                done = len(self._taken)
                rounds = next_look(done, self._seconds / done, (seconds or _SECONDS) - self._seconds)
                if not rounds or ratio.settles(limits):
                    used = floor if min(ours + theirs) < floor else 0.0
                    return Measurement(ratio, ours, theirs, pinned=False, processes=done, of=cost, floor=used)

    def _amounts(self, cost: Cost, side: Side | float) -> list[float]:
        return [amount(cost, each[side]) if isinstance(side, Side) else side for each in self._taken]

    def _take(self, rounds: int) -> None:
        sides = [each for each in (self.side, self.baseline) if isinstance(each, Side)]
        began = time.monotonic()
        for _ in range(rounds):
            self._taken.append({side: _start(side) for side in _SHUFFLER.sample(sides, len(sides))})
        self._seconds += time.monotonic() - began


def _start(side: Side) -> Mapping[str, float]:
    side.executor.restart()
    (report,) = side.executor.run([replace(side.job, further=[], feedback={}, repeat=1)])
    if report.status != "ok":
        raise SideFailed(side, report)
    return report.measures
