"""Holds a right result to its case's timing budgets."""

from typing import Any

from opgold.engine.attempt import Attempt
from opgold.engine.timing import Measurement, Side, SideFailed, describe, measure
from opgold.errors import OpgoldError, Unavailable
from opgold.golden.recorded_times import RecordedTimes
from opgold.suite.budgets import Absolute, Budget, Recorded, Relative
from opgold.suite.outcomes import Outcome
from opgold.suite.target import Runtime, Target, applies

_RECORDING_SECONDS = 2.0


class NotTimed(Exception):
    """The budget says nothing about this target."""


def apply_budgets(attempt: Attempt) -> None:
    result = attempt.result
    for budget in attempt.subject.case.budgets:
        if not applies(budget.on, budget.requires, attempt.station.setting):
            continue
        try:
            measurement, against, limit = _measure(attempt, budget)
        except NotTimed as reason:
            result.timing.append({"conclusion": "not timed", "reason": str(reason)})
            continue
        except SideFailed as failure:
            if failure.side.job is not attempt.job:
                raise OpgoldError(f"What it is timed against failed: {failure}") from failure
            attempt.end_with(failure.report)
            return
        result.timing.append(measurement.record(against, limit))
        result.samples, result.stage = measurement.times, "time"
    if slow := [describe(entry) for entry in result.timing if entry["conclusion"] == "slow"]:
        attempt.end(Outcome.SLOW, "time", "; ".join(slow))


def side_of(attempt: Attempt) -> Side:
    """What to time for an attempt that ran. Raises `NotTimed` if its times would mean nothing."""
    assert attempt.job
    if attempt.station.emulated:
        raise NotTimed(f"{attempt.result.target} is not the real thing")
    if attempt.target.runtime.spec.runs_on:
        raise NotTimed(f"{attempt.result.runtime} is a converter")
    return Side(attempt.station.executor, attempt.job)


def _measure(attempt: Attempt, budget: Budget) -> tuple[Measurement, str, float | None]:
    side, hardware = side_of(attempt), attempt.station.setting.hardware
    baseline: Side | float
    if isinstance(budget, Relative):
        (baseline, against), limit = _baseline(attempt, budget), budget.at_most
    elif isinstance(budget, Absolute):
        if budget.hardware != hardware:
            raise NotTimed(f"the budget is for {budget.hardware}, and this is {hardware}")
        baseline, against, limit = budget.ms / 1000, f"{budget.ms:g} ms", 1.0
    else:
        assert isinstance(budget, Recorded)
        ms = _recorded(attempt, side)["ms"]
        baseline, against, limit = ms / 1000, f"the recorded {ms:g} ms", budget.at_most
    return measure(side, baseline, [limit or 1.0], budget.seconds), against, limit


def _baseline(attempt: Attempt, budget: Relative) -> tuple[Side, str]:
    """The other side has to be right as well: a fast wrong answer is no yardstick."""
    subject, own = attempt.subject.sibling(budget.case) if budget.case else attempt.subject, attempt.target
    runtime = Runtime.parse(budget.runtime) if budget.runtime else own.runtime
    if not (runtime.version or runtime.python):
        runtime = runtime.in_build_of(own.runtime)
    other = attempt.engine.attempt(subject, Target(runtime, own.device))
    against = " on ".join(filter(None, [budget.case, budget.runtime and str(runtime)]))
    if other.result.outcome == Outcome.UNAVAILABLE:
        raise Unavailable(f"Its numbers are right, but it cannot be timed against {against}: {other.result.message}")
    if other.result.outcome != Outcome.OK:
        raise OpgoldError(
            f"It cannot be timed against {against}, which is {other.result.outcome}: {other.result.message}"
        )
    return side_of(other), against


def _recorded(attempt: Attempt, side: Side) -> dict[str, Any]:
    subject, result, hardware = attempt.subject, attempt.result, attempt.station.setting.hardware
    if subject.store is None:
        raise NotTimed("only a suite's case can have a recorded time")
    times, fingerprints = RecordedTimes(subject.store.folder), attempt.prepared.fingerprints
    key = {"case": subject.case.name, "runtime": result.runtime, "hardware": hardware}
    if attempt.engine.record_budgets:
        ms = measure(side, 0.001, [], _RECORDING_SECONDS).ratio.value
        times.record({**key, "ms": float(f"{ms:.4g}"), "version": result.version, **fingerprints})
    entry = times.find(**key)
    if not times.has_any(subject.case.name):
        raise OpgoldError(f"Missing time: {times.path} has none for this case. Run pytest with --record-budgets.")
    if entry is None:
        raise NotTimed(f"no time is recorded for {hardware}; --record-budgets records one")
    if any(entry.get(name) != digest for name, digest in fingerprints.items()):
        raise OpgoldError(f"Stale time: the case changed since {times.path}. Run pytest with --record-budgets.")
    return entry
