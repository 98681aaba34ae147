"""Takes timing samples in paired, shuffled rounds until the answer is clear.

Pairing cancels what the machine does to both sides. It cannot cancel a bias that one process has all its life, from
where its code and data happen to lie. Where that could decide the answer, the processes are sampled too.

A fresh process is a new worker on the host, and a new launch of the C runner. Core ML on an iPad or iPhone only loads
the model again, so a bias of its app is not sampled. A Python worker leaves the first calls of a sample untimed, since
they meet caches that the other side has emptied; the C runner times them all.
"""

import math
import random
import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Any

from opgold.devices.base import Executor, Slot, TimingFailed
from opgold.engine.statistics import (
    CONFIDENCE,
    FEWEST_PROCESSES,
    Interval,
    next_look,
    process_bias,
    ratio_interval,
    rounds_a_process,
)
from opgold.errors import OpgoldError
from opgold.files import locked
from opgold.suite.budgets import Cost
from opgold.worker.job import Job, Report

_SHORTEST_SAMPLE = 0.001  # seconds; a quicker model is repeated within each sample
_MOST_REPEATS = 1000
_LONG_SAMPLE = 0.25  # seconds; from here on, the first sample is too dear to spend on choosing the repeats
_LIKE_SPEED = 4  # a side that is more times slower than this is repeated less than the other
_SECONDS_ACROSS_PROCESSES = 5.0  # the cap when none is given; starting the sides takes most of it
_SHUFFLER = random.Random()


class NotTimed(Exception):
    """The budget says nothing about this target."""

    def record(self) -> dict[str, Any]:
        return {"conclusion": "not timed", "reason": str(self)}


@dataclass(frozen=True, eq=False)
class Side:
    executor: Executor
    job: Job


class SideFailed(OpgoldError):
    def __init__(self, side: Side, report: Report) -> None:
        super().__init__(report.message)
        self.side, self.report = side, report


@dataclass(frozen=True)
class Measurement:
    ratio: Interval
    times: list[float]
    baseline: list[float]
    pinned: bool
    processes: int = 1  # how many times the sides were started
    of: Cost = Cost.INFERENCE  # for memory, `times` and `baseline` are megabytes
    floor: float = 0.0  # if some amounts were less, the one that they count as in the ratio

    def record(self, against: str, limit: float | None) -> dict[str, Any]:
        ratio, cost = self.ratio, self.of
        return {
            **({} if cost == Cost.INFERENCE else {"of": cost.value}),
            "against": against,
            "limit": limit,
            "conclusion": "measured" if limit is None else ratio.against(limit),
            "ratio": ratio.value,
            "low": ratio.low,
            "high": ratio.high,
            "confidence": CONFIDENCE,
            "rounds": len(self.times),
            "processes": self.processes,
            cost.field: statistics.median(self.times) * cost.scale,
            f"against_{cost.field}": statistics.median(self.baseline) * cost.scale,
            "pinned": self.pinned,
            **({"floor": self.floor * cost.scale} if self.floor else {}),
        }


def measure(
    side: Side,
    baseline: Side | float,
    limits: Sequence[float],
    seconds: float | None,
    *,
    threads: int = 1,
    clock: Callable[[], float] = time.monotonic,
) -> Measurement:
    """Time a job against another, or against a number of seconds, until no limit lies inside the ratio's interval.

    With no limits it measures for all of `seconds`. With no `seconds`, the cap follows the length of a round.
    """
    with locked("timing"), closing(_Sampler(side, baseline, threads)) as sampler:  # one at a time, xdist included
        sampler.calibrate()
        began = clock()
        cap = seconds or min(max(100 * sampler.seconds_a_round, 1.5), 20.0)
        first = _in_running_processes(sampler, limits, began + cap, clock)
        if not _needs_fresh_processes(first.ratio.value, sampler.bias, limits):
            return first
        return _across_processes(sampler, first, limits, began + (seconds or _SECONDS_ACROSS_PROCESSES), clock)


def _in_running_processes(
    sampler: "_Sampler", limits: Sequence[float], deadline: float, clock: Callable[[], float]
) -> Measurement:
    """Each round is an observation. None of them shows the processes' own bias, so the interval allows for it."""
    began, taken = clock(), 0
    rounds = next_look(0, sampler.seconds_a_round, deadline - began) - sampler.rounds
    while True:
        found = sampler.take(rounds)
        ratio = found.ratio.widened(sampler.bias)
        taken, now = taken + rounds, clock()
        rounds = next_look(sampler.rounds, (now - began) / taken, deadline - now)
        if not rounds or ratio.settles(limits) or _needs_fresh_processes(ratio.value, sampler.bias, limits):
            return replace(found, ratio=ratio)


def _needs_fresh_processes(ratio: float, bias: float, limits: Sequence[float]) -> bool:
    """Whether the bias alone would leave the answer open, so that more rounds are of no use."""
    return bias > 1 and not Interval(ratio, ratio, ratio).widened(bias).settles(limits)


def _across_processes(
    sampler: "_Sampler", first: Measurement, limits: Sequence[float], deadline: float, clock: Callable[[], float]
) -> Measurement:
    """Each fresh start of the sides is one observation, so the interval holds whatever bias they really have."""
    found, more, began = [first], FEWEST_PROCESSES - 1, clock()
    while True:
        for _ in range(more):
            sampler.restart()
            found.append(sampler.take(rounds_a_process(sampler.seconds_a_round)))
        ratio = ratio_interval([each.ratio.value for each in found], [1.0] * len(found))
        now = clock()
        more = next_look(len(found), (now - began) / (len(found) - 1), deadline - now)
        if not more or ratio.settles(limits):
            times = [sample for each in found for sample in each.times]
            baseline = [sample for each in found for sample in each.baseline]
            return Measurement(ratio, times, baseline, first.pinned, len(found))


class _Sampler:
    """The loaded sides, and the samples that their present processes have given."""

    def __init__(self, side: Side, baseline: Side | float, threads: int) -> None:
        self._sides = [side, baseline] if isinstance(baseline, Side) else [side]
        self._baseline = baseline
        self._executors = list(dict.fromkeys(each.executor for each in self._sides))
        self._jobs = [replace(each.job, threads=threads) for each in self._sides]
        self._core = _current_core() if threads == 1 else None
        self._repeats = [1 for _ in self._sides]
        self._samples: list[list[float]] = [[] for _ in self._sides]
        self.seconds_a_round, self.bias = 0.0, 1.0

    @property
    def rounds(self) -> int:
        return len(self._samples[0])

    def calibrate(self) -> None:
        """Learn roughly how long a call takes, and from that the repeats and the bias to allow for."""
        each_side = range(len(self._sides))
        pilot = self._time(each_side)
        if max(pilot) >= _LONG_SAMPLE:
            self._samples = [[once] for once in pilot]
        else:  # a single call meets cold caches, or another process
            self._repeats = _repeats_for(pilot)
            pilot = list(map(min, pilot, self._time(each_side)))
        self._repeats = _repeats_for(pilot)
        self.seconds_a_round = sum(once * count for once, count in zip(pilot, self._repeats, strict=True))
        if self._samples_share_a_process():
            self.bias = process_bias(min(pilot))

    def take(self, rounds: int) -> Measurement:
        """Take more rounds, and sum up all since the last restart."""
        count = len(self._sides)
        order = [index for _ in range(rounds) for index in _SHUFFLER.sample(range(count), count)]
        for index, sample in zip(order, self._time(order), strict=True):
            self._samples[index].append(sample)
        times = self._samples[0]
        against = self._samples[1] if isinstance(self._baseline, Side) else [self._baseline] * len(times)
        pinned = self._core is not None and all(executor.pinned for executor in self._executors)
        return Measurement(ratio_interval(times, against), times, against, pinned)

    def restart(self) -> None:
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda executor: executor.restart(), self._executors))
        self._samples = [[] for _ in self._sides]

    def close(self) -> None:
        with ExitStack() as loaded:
            for executor in self._executors:
                loaded.callback(executor.unload)

    def _samples_share_a_process(self) -> bool:
        """Not so when two launched runners take turns: the rounds then sample the processes by themselves."""
        first = self._executors[0]
        return any(each.long_lived for each in self._executors) or all(map(first.can_time_for, self._executors))

    def _time(self, order: Sequence[int]) -> list[float]:
        """Neighbouring turns of one executor go in one call, which on a device is one launch."""
        first = self._executors[0]
        takers = [first if first.can_time_for(side.executor) else side.executor for side in self._sides]
        slots = [Slot(job, repeats, self._core) for job, repeats in zip(self._jobs, self._repeats, strict=True)]
        try:
            return [
                seconds
                for executor, turns in groupby(order, key=takers.__getitem__)
                for seconds in executor.time([slots[index] for index in turns])
            ]
        except TimingFailed as failure:
            raise SideFailed(self._sides[self._jobs.index(failure.job)], failure.report) from failure


def _repeats_for(pilot: Sequence[float]) -> list[int]:
    """Sides of like speed get the same count. A sample has a cost of its own, and fewer calls would each bear more."""
    calls = [max(once, 1e-9) for once in pilot]
    shared = min(_MOST_REPEATS, math.ceil(_SHORTEST_SAMPLE / min(calls)))
    return [min(shared, math.ceil(_LIKE_SPEED * _SHORTEST_SAMPLE / once)) for once in calls]


def cost_of(entry: Mapping[str, Any]) -> Cost:
    return Cost(entry.get("of", Cost.INFERENCE))


def describe(entry: Mapping[str, Any]) -> str:
    """One line for people, from a timing record."""
    if "ratio" not in entry:
        return f"not timed: {entry['reason']}"
    interval = f"{entry['ratio']:.3g}× ({entry['low']:.3g} to {entry['high']:.3g})"
    cost = cost_of(entry)
    ours, theirs = (f"{float(f'{entry[prefix + cost.field]:.3g}'):g} {cost.unit}" for prefix in ("", "against_"))
    times = f"{ours} against {theirs}, {entry['rounds']} rounds"
    if cost == Cost.INFERENCE and entry.get("processes", 1) > 1:
        times += f" in {entry['processes']} processes"
    if "floor" in entry:
        times += f"; anything under {entry['floor']:g} {cost.unit} counts as that"
    budget = f", budget {entry['limit']:.3g}×" if entry.get("limit") else ""
    word = "heavy" if entry["conclusion"] == "slow" and not cost.is_time else entry["conclusion"]
    return f"{word}: {interval} the {cost.noun} of {entry['against']}{budget}; {times}"


def _current_core() -> int | None:
    """Where the scheduler has put this process, which is likely to be a free core."""
    with suppress(OSError, IndexError, ValueError):
        return int(Path("/proc/thread-self/stat").read_text().rpartition(")")[2].split()[36])
    return None
