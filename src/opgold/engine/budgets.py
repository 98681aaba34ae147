"""Holds a right run to its case's budgets."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from opgold.engine import costs, goldens
from opgold.engine.harness import Harness
from opgold.engine.run import Failed, Run
from opgold.engine.timing import Measurement, NotTimed, Side, SideFailed, describe, measure
from opgold.errors import OpgoldError, Unavailable
from opgold.golden.recorded_times import RecordedTimes
from opgold.sources.tests import Test
from opgold.suite.budgets import Absolute, Budget, Cost, Recorded, Relative
from opgold.suite.outcomes import Observation, Outcome
from opgold.suite.target import Runtime, Target, applies

Execute = Callable[[Test, Target], Run]

_RECORDING_SECONDS = 2.0
_RECORD = "Run pytest with --opgold-record-budgets"
_ONLY_THE_FIRST = "Time and memory are those of its first step or data set."


def hold(run: Run, harness: Harness, execute: Execute) -> Run:
    """`execute` runs the other side of a relative budget."""
    for budget in run.test.case.budgets:
        if applies(budget.on, budget.requires, run.setting):
            try:
                run = with_time(run, *_measure(run, budget, harness, execute))
            except NotTimed as reason:
                run = replace(run, timing=(*run.timing, reason.record()))
    return run


def with_time(run: Run, measurement: Measurement, against: str, limit: float | None) -> Run:
    timing = (*run.timing, measurement.record(against, limit))
    seen = replace(run.seen, stage="time") if run.ok else run.seen
    if slow := [describe(entry) for entry in timing if entry["conclusion"] == "slow"]:
        seen = Observation(Outcome.SLOW, "time", "; ".join(slow))
    samples = tuple(measurement.times) if measurement.of == Cost.INFERENCE else run.samples
    partial = (run.job and run.job.further) or run.rest
    notes = (*run.notes, _ONLY_THE_FIRST) if partial and _ONLY_THE_FIRST not in run.notes else run.notes
    return replace(run, seen=seen, timing=timing, samples=samples, notes=notes)


def time_run(
    run: Run,
    baseline: Run | float,
    limits: list[float],
    seconds: float | None,
    harness: Harness,
    cost: Cost = Cost.INFERENCE,
) -> Measurement:
    """Against another run, or a number of seconds or megabytes. Raises `NotTimed` if that would mean nothing."""
    side, other = side_of(run), side_of(baseline) if isinstance(baseline, Run) else baseline
    with measuring(side, harness):
        if cost != Cost.INFERENCE:
            return costs.Samples(side, other).measure(cost, limits, seconds)
        threads = 1 if run.test.case.threads is None else run.test.case.threads
        return measure(side, other, limits, seconds, threads=threads)


@contextmanager
def measuring(side: Side, harness: Harness) -> Iterator[None]:
    """Leaves the workers idle for it. Only a failure of `side` is the runtime's under test."""
    harness.schedule.settle()
    try:
        yield
    except SideFailed as failure:
        if failure.side is side:
            raise Failed(failure.report) from failure
        raise OpgoldError(f"What it is timed against failed: {failure}") from failure


def side_of(run: Run) -> Side:
    assert run.connection
    assert run.job
    if run.connection.emulated:
        raise NotTimed(f"{run.where} is not the real thing")
    if run.target.runtime.spec.runs_on:
        raise NotTimed(f"{run.target.runtime.label} is a converter")
    return Side(run.connection.executor, (run.parts and run.parts[0].job) or run.job)


def _measure(run: Run, budget: Budget, harness: Harness, execute: Execute) -> tuple[Measurement, str, float | None]:
    side_of(run)
    baseline: Run | float
    cost = budget.cost
    if isinstance(budget, Relative):
        (baseline, against), limit = _baseline(run, budget, execute), budget.at_most
    elif isinstance(budget, Absolute):
        if budget.hardware not in (None, run.setting.hardware):
            raise NotTimed(f"the budget is for {budget.hardware}, and this is {run.setting.hardware}")
        baseline, against, limit = budget.amount / cost.scale, f"{budget.amount:g} {cost.unit}", 1.0
    else:
        assert isinstance(budget, Recorded)
        amount = _recorded(run, cost, harness)
        baseline, against, limit = amount / cost.scale, f"the recorded {amount:g} {cost.unit}", budget.at_most
    return time_run(run, baseline, [limit or 1.0], budget.seconds, harness, cost), against, limit


def _baseline(run: Run, budget: Relative, execute: Execute) -> tuple[Run, str]:
    """The other side has to be right as well: a fast wrong answer is no yardstick."""
    test, own = run.test.with_case(run.test.suite.case(budget.case)) if budget.case else run.test, run.target
    runtime = Runtime.parse(budget.runtime) if budget.runtime else own.runtime
    if not (runtime.version or runtime.python):
        runtime = runtime.in_build_of(own.runtime)
    other = execute(replace(test, timed=False), Target(runtime, own.device))
    against, seen = " on ".join(filter(None, [budget.case, budget.runtime and str(runtime)])), other.seen
    if seen.outcome == Outcome.UNAVAILABLE:
        raise Unavailable(f"Its numbers are right, but it cannot be timed against {against}: {seen.message}")
    if not other.ok:
        raise OpgoldError(f"It cannot be timed against {against}, which is {seen.outcome}: {seen.message}")
    return other, against


def _recorded(run: Run, cost: Cost, harness: Harness) -> float:
    test, hardware = run.test, run.setting.hardware
    if test.store is None:
        raise NotTimed("only a suite's case can have a recorded time")
    times, fingerprints = RecordedTimes(test.store.folder, cost), goldens.fingerprints(test, harness)
    key = {"case": test.case.name, "runtime": run.target.runtime.label, "hardware": hardware}
    if harness.record_budgets:
        amount = time_run(run, 1 / cost.scale, [], _RECORDING_SECONDS, harness, cost).ratio.value
        times.record({**key, cost.field: float(f"{amount:.4g}"), "version": run.setting.version, **fingerprints})
    entry = times.find(**key)
    if not times.has_any(test.case.name):
        raise OpgoldError(f"Missing {cost.noun}: {times.path} has none for this case. {_RECORD}.")
    if entry is None:
        raise NotTimed(f"no {cost.noun} is recorded for {hardware}; pytest's --opgold-record-budgets records one")
    if any(entry.get(name) != digest for name, digest in fingerprints.items()):
        raise OpgoldError(f"Stale {cost.noun}: the case changed since {times.path}. {_RECORD}.")
    return float(entry[cost.field])
