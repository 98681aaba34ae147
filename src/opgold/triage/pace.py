"""Holds a right run's speed and memory against another's, for `compare` and `sweep --time`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from opgold.engine import budgets, costs
from opgold.engine.core import Engine
from opgold.engine.judge import Expected
from opgold.engine.run import Run
from opgold.engine.timing import NotTimed, cost_of
from opgold.suite.budgets import Cost
from opgold.suite.outcomes import Outcome
from opgold.suite.target import Target

# Less than this matters to nobody, and its ratio is mostly that of an allocator's steps or the machine's noise.
_FLOORS = {Cost.LOAD: 0.1, Cost.MEMORY: 32.0, Cost.RESERVED: 64.0}


@dataclass(frozen=True)
class TimingRules:
    slower_than: float = 1.05
    seconds: float | None = None
    load_slower_than: float = 1.5
    heavier_than: float = 1.25

    def limit(self, cost: Cost) -> float:
        return {Cost.INFERENCE: self.slower_than, Cost.LOAD: self.load_slower_than}.get(cost, self.heavier_than)


def hold(
    engine: Engine, run: Run, baseline: Run, rules: TimingRules, against: str, wanted: Iterable[Cost] = Cost
) -> Run:
    harness = engine.harness
    try:
        samples = costs.Samples(budgets.side_of(run), budgets.side_of(baseline))
        for cost in wanted:
            limit = rules.limit(cost)
            limits = [1 / limit, limit]
            if cost == Cost.INFERENCE:
                measurement = budgets.time_run(run, baseline, limits, rules.seconds, harness)
            elif _may_matter(cost, run, baseline):
                with budgets.measuring(samples.side, harness):
                    measurement = samples.measure(cost, limits, rules.seconds, _FLOORS[cost])
            else:
                continue
            run = budgets.with_time(run, measurement, against, limit)
    except NotTimed as reason:
        return replace(run, timing=(*run.timing, reason.record()))
    except Exception as error:
        return run.ended_by(error, "time")
    return run


def _may_matter(cost: Cost, *runs: Run) -> bool:
    """Fresh starts are dear, and the runs already made tell whether both sides are under the floor."""
    try:
        return max(costs.amount(cost, run.report.measures if run.report else {}) for run in runs) > _FLOORS[cost]
    except NotTimed:
        return False


def apart_from_budgets(expected: Expected, run: Run) -> Expected:
    """The time against another release says nothing about a case that is known to miss its own budget."""
    if run.seen.outcome == Outcome.SLOW:
        return replace(expected, known=(), advice="")
    return replace(expected, known=tuple(each for each in expected.known if each.outcome != Outcome.SLOW))


def improved(entry: Mapping[str, Any]) -> bool:
    """Whether a timing record shows a gain as large as the loss that its limit allows."""
    return "ratio" in entry and bool(entry["high"] < 1 / entry["limit"])


class Leaders:
    """For a sweep, oldest release first: in each cost, the release that no later one has clearly bettered yet.

    Each release is held against that one and not against the one before it, so small losses cannot add up unseen.
    """

    def __init__(self, engine: Engine, rules: TimingRules) -> None:
        """`engine` is its own, and keeps the leaders' workers while the sweep's come and go."""
        self._engine, self._rules = engine, rules
        self._leaders: dict[tuple[str, str, str], dict[Cost, Target]] = {}

    def hold(self, engine: Engine, run: Run) -> Run:
        if not (run.ok or run.unchecked):
            return run
        key = (run.test.id, run.target.runtime.route, run.target.device)
        leaders = self._leaders.setdefault(key, dict.fromkeys(Cost, run.target))
        for leader in dict.fromkeys(each for each in leaders.values() if each != run.target):
            baseline = self._engine.run(run.test, leader)
            if not (baseline.ok or baseline.unchecked):
                reason = NotTimed(f"{baseline.where} was right before, and is now {baseline.seen}")
                return replace(run, timing=(*run.timing, reason.record()))
            led = [cost for cost, each in leaders.items() if each == leader]
            run = hold(engine, run, baseline, self._rules, str(leader.runtime.version), led)
        leaders.update({cost_of(entry): run.target for entry in run.timing if improved(entry)})
        return run
