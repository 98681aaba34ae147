"""Holds a candidate runtime, release or model against a baseline."""

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from opgold.engine.core import Engine, by_suite
from opgold.engine.results import Result
from opgold.engine.run import Run
from opgold.engine.schedule import Pair
from opgold.engine.timing import cost_of
from opgold.errors import BadInput
from opgold.formats import format_of
from opgold.formats.model_file import ModelFile
from opgold.sources.tests import Checking, Test
from opgold.suite.budgets import Cost
from opgold.suite.failure import Failure
from opgold.suite.outcomes import Outcome
from opgold.suite.target import Runtime, runtimes_for
from opgold.triage import pace
from opgold.triage.differences import without_blame
from opgold.triage.pace import TimingRules
from opgold.triage.shipped import on_data_of, sized_for


@dataclass(frozen=True)
class Comparison:
    baseline: Result
    candidate: Result
    # broke, fixed, still fails, changed, differs, not compared; slower, heavier, faster, same, inconclusive, not timed
    change: str


def pair_tests(baseline: Sequence[Test], candidate: Sequence[Test]) -> list[tuple[Test, Test]]:
    """Two models, or two sets of cases that have the same names."""
    if len(baseline) == len(candidate) == 1:
        return [(baseline[0], candidate[0])]
    ours, theirs = _by_own_name(baseline), _by_own_name(candidate)
    if unmatched := sorted(ours.keys() ^ theirs.keys()):
        several = max(baseline, candidate, key=len)
        cure = f" Name one, such as {several[0].id}." if min(len(baseline), len(candidate)) == 1 else ""
        raise BadInput(f"The two paths must hold the same cases, and only one has {', '.join(unmatched[:5])}.{cure}")
    return [(test, theirs[name]) for name, test in ours.items()]


def _by_own_name(tests: Sequence[Test]) -> dict[str, Test]:
    paths = [PurePosixPath("/", test.id.replace("::", "/")) for test in tests]
    shared = posixpath.commonpath([path.parent for path in paths])
    return {str(path.relative_to(shared)): test for path, test in zip(paths, tests, strict=True)}


def pair_runtimes(
    test: Test, baseline: Runtime | None, candidate: Runtime | None, of_device: str | None
) -> list[tuple[Runtime, Runtime]]:
    """A side that is not given is the case's own runtime, as installed."""

    def side(own: Runtime, request: Runtime | None) -> Runtime:
        chosen = own if request is None else (runtimes_for([str(own)], [request]) or [request])[0]
        return chosen.fed_by(test.format.converters) if test.format else chosen

    asked = {request.name for request in (baseline, candidate) if request}
    relevant = [
        own for own in test.runtimes([], of_device) if not test.named_runtimes or not asked or own.name in asked
    ]
    return list(dict.fromkeys((side(own, baseline), side(own, candidate)) for own in relevant))


def runtimes_across_formats(
    tests: tuple[Test, Test], asked: Sequence[Runtime | None], either: Runtime | None
) -> list[tuple[Runtime, Runtime]]:
    """Empty unless they are users' files of two formats. `either` is for each side that it takes as it is."""
    formats = [format_of(test.case.model.path) if isinstance(test.case.model, ModelFile) else None for test in tests]
    if formats[0] is formats[1] or any(test.named_runtimes for test in tests):
        return []
    takes = [bool(either and each and each.name in either.spec.formats) for each in formats]
    old, new = (
        own or (either if either and (taken or not any(takes)) else test.runtimes([])[0])
        for test, own, taken in zip(tests, asked, takes, strict=True)
    )
    return [(old, new)]


def compare(
    engine: Engine, baseline: Pair, candidate: Pair, rules: TimingRules, told: Sequence[str] = ()
) -> Comparison:
    """`told` is what the user says of how the two models' inputs and outputs match."""
    before, after = _run_each_data_set(engine, baseline, candidate, told)
    if before.ok and (after.ok or after.unchecked):  # a model with random outputs still has a speed
        after = pace.hold(engine, after, before, rules, "the baseline")
    change = _change(before, after)
    expected = pace.apart_from_budgets(by_suite(after), after)
    # What the upgrade would bring is red even if the suite knows of it. Only the user's own file can accept it.
    if change in ("broke", "slower", "heavier"):
        expected = replace(expected, known=(), may_predate=False, advice="")
    old, new = engine.judge(before), engine.judge(after, expected)
    return Comparison(
        replace(old, details={**old.details, "side": "baseline"}),
        replace(new, details={**new.details, "side": "candidate", "change": change}),
        change,
    )


def _change(before: Run, after: Run) -> str:
    outcomes = {before.seen.outcome, after.seen.outcome}
    if _differs(after):
        return "differs"
    if outcomes & {Outcome.ERROR, Outcome.UNAVAILABLE} or (before.predates and after.predates):
        return "not compared"
    if not after.right and before.right:
        return _pace(after) if after.seen.outcome == Outcome.SLOW else "broke"
    if not after.right:
        return "still fails" if Failure.seen_in(before.seen).same_as(Failure.seen_in(after.seen)) else "changed"
    if not before.right:
        return "fixed"
    return _pace(after)


def _pace(after: Run) -> str:
    """The worst of its costs speaks for it."""
    conclusions = {entry["conclusion"] for entry in after.timing} or {"not timed"}
    if over := [cost_of(entry) for entry in after.timing if entry["conclusion"] == "slow"]:
        return "slower" if any(cost.is_time for cost in over) else "heavier"
    if conclusions != {"within"}:
        return "not timed" if "not timed" in conclusions else "inconclusive"
    return "faster" if any(pace.improved(each) for each in after.timing if cost_of(each) == Cost.INFERENCE) else "same"


def _differs(after: Run) -> bool:
    return after.seen.outcome == Outcome.UNAVAILABLE and bool(after.seen.mismatches)


def _run_each_data_set(engine: Engine, baseline: Pair, candidate: Pair, told: Sequence[str]) -> tuple[Run, Run]:
    """The first data set on which the candidate fails speaks for the case, else one on which the baseline does."""
    pairs, two_models = [], candidate[0] is not baseline[0]
    for data_set in (baseline[0], *baseline[0].further):
        old = new = replace(data_set, further=(), timed=False)
        if two_models:
            new = replace(candidate[0], timed=False)
            old = sized_for(old, new, told)
        lenient = replace(old, checking=Checking.KNOWN) if old.checking == Checking.ALL else old
        before = engine.run(lenient, baseline[1])
        if before.unchecked or (two_models and before.job):
            new = on_data_of(lenient, before, new, told, engine.harness)
        pairs.append((before, without_blame(before, engine.run(new, candidate[1]), engine.harness)))
    if len(pairs) > 1 and all(run.ok and not run.unchecked for pair in pairs for run in pair):
        before, after = (_in_one_session(engine, side) for side in zip(*pairs, strict=True))
        pairs.insert(0, (before, after))
    return min(pairs, key=lambda pair: (pair[1].ok, pair[1].unchecked, _differs(pair[1]), pair[0].ok))


def _in_one_session(engine: Engine, runs: Sequence[Run]) -> Run:
    first, *further = (run.test for run in runs)
    return engine.run(replace(first, further=tuple(further)), runs[0].target)
