"""Holds a candidate runtime, release or model against a baseline."""

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from opgold.engine.attempt import Attempt
from opgold.engine.budgets import NotTimed, side_of
from opgold.engine.core import Engine
from opgold.engine.results import Result
from opgold.engine.subjects import Material, Subject
from opgold.engine.timing import SideFailed, describe, measure
from opgold.errors import BadInput, OpgoldError
from opgold.golden.reference import Golden
from opgold.suite.outcomes import Outcome, Verdict
from opgold.suite.target import Runtime, Target, runtimes_for
from opgold.suite.verdicts import gist

Run = tuple[Subject, Target]


@dataclass(frozen=True)
class TimingRules:
    slower_than: float = 1.05
    seconds: float | None = None
    threads: int = 1


@dataclass(frozen=True)
class Comparison:
    baseline: Result
    candidate: Result
    change: str  # broke, fixed, still fails, changed, slower, faster, same, inconclusive, not timed or not compared


def pair_subjects(baseline: Sequence[Subject], candidate: Sequence[Subject]) -> list[tuple[Subject, Subject]]:
    """Two models, or two sets of cases that have the same names."""
    if len(baseline) == len(candidate) == 1:
        return [(baseline[0], candidate[0])]
    ours, theirs = _by_own_name(baseline), _by_own_name(candidate)
    if unmatched := sorted(ours.keys() ^ theirs.keys()):
        raise BadInput(f"The two paths must hold the same cases, and only one has {', '.join(unmatched[:5])}.")
    return [(subject, theirs[name]) for name, subject in ours.items()]


def _by_own_name(subjects: Sequence[Subject]) -> dict[str, Subject]:
    paths = [PurePosixPath("/", subject.id.replace("::", "/")) for subject in subjects]
    shared = posixpath.commonpath([path.parent for path in paths])
    return {str(path.relative_to(shared)): subject for path, subject in zip(paths, subjects, strict=True)}


def pair_runtimes(
    subject: Subject, baseline: Runtime | None, candidate: Runtime | None
) -> list[tuple[Runtime, Runtime]]:
    """A side that is not given is the case's own runtime, as installed."""

    def side(own: Runtime, request: Runtime | None) -> Runtime:
        return own if request is None else (runtimes_for([str(own)], [request]) or [request])[0]

    asked = {request.name for request in (baseline, candidate) if request}
    open_to_any = not (subject.case.runtimes or (subject.suite and subject.suite.runtimes))
    relevant = [own for own in subject.runtimes([]) if open_to_any or not asked or own.name in asked]
    return list(dict.fromkeys((side(own, baseline), side(own, candidate)) for own in relevant))


def compare(engine: Engine, baseline: Run, candidate: Run, rules: TimingRules) -> Comparison:
    before, after = _attempt_each_data_set(engine, baseline, candidate)
    speed = "not timed"
    if not before.ended and (after.unjudged or not after.ended):  # a model with random outputs still has a speed
        with after.stage("time"):
            speed = _time(before, after, rules)
    was_right, is_right = before.right, after.right
    # The time against the baseline says nothing about a failure that is known for the case's own budget.
    timing, after.result.timing = after.result.timing, []
    old, new = engine.conclude(before), engine.conclude(after)
    new.timing = timing
    if {old.outcome, new.outcome} & {Outcome.ERROR, Outcome.UNAVAILABLE} or (old.predates and new.predates):
        change = "not compared"
    elif was_right and not is_right:
        # Whether the suite knows of it or not, this upgrade would bring it.
        change, new.verdict, new.advice = "slower" if new.outcome == Outcome.SLOW else "broke", Verdict.REGRESSED, ""
    elif is_right:
        change = speed if was_right else "fixed"
    else:
        change = "still fails" if _failure(old) == _failure(new) else "changed"
    old.details["side"], new.details["side"], new.details["change"] = "baseline", "candidate", change
    return Comparison(old, new, change)


def _attempt_each_data_set(engine: Engine, baseline: Run, candidate: Run) -> tuple[Attempt, Attempt]:
    """The first data set on which the candidate fails speaks for the case, else one on which the baseline does."""
    pairs = []
    for data_set in (replace(baseline[0], further=()), *baseline[0].further):
        before = engine.attempt(data_set, baseline[1])
        subject = data_set if candidate[0] is baseline[0] else candidate[0]
        if before.unjudged:
            golden = before.prepared.completed_by(before.result.outputs, f"baseline {before.result.target}")
            subject = _held_against(subject, before, golden)
            before.result.outcome, before.result.message, before.ended = Outcome.OK, "", False
            before.result.notes.append("It ran. Its outputs that have no known right answer were not checked.")
        elif subject is not data_set and not subject.time_only and before.job:
            subject = _held_against(subject, before, None)
        pairs.append((before, engine.attempt(subject, candidate[1])))
    return min(pairs, key=lambda pair: (not pair[1].ended, pair[1].unjudged, not pair[0].ended))


def _failure(result: Result) -> object:
    return result.outcome, result.stage, result.signal, result.outcome == Outcome.REFUSED and gist(result.message)


def _held_against(subject: Subject, before: Attempt, golden: Golden | None) -> Subject:
    """The candidate's model, with the baseline's inputs and its golden."""
    own = subject

    def read(engine: Engine) -> Material:
        theirs, ours = before.prepared.material, engine.prepared.get(own, engine).material
        if theirs.inputs.keys() != ours.inputs.keys():
            names = f"{', '.join(theirs.inputs)} against {', '.join(ours.inputs)}"
            raise BadInput(f"The two models take different inputs ({names}). Use --time-only to compare their speed.")
        wanted = golden or before.prepared.golden()
        if wanted and not golden:
            note = f"It is held against the right answer of {before.subject.id}."
            wanted = replace(wanted, source="baseline model", note=note)
        return Material(ours.model, theirs.inputs, wanted)

    return replace(subject, case=replace(subject.case, tags=before.subject.case.tags), read=read, further=())


def _time(before: Attempt, after: Attempt, rules: TimingRules) -> str:
    limit, result = rules.slower_than, after.result
    try:
        sides = side_of(after), side_of(before)
        measurement = measure(*sides, [1 / limit, limit], rules.seconds, threads=rules.threads)
    except NotTimed as reason:
        result.timing.append({"conclusion": "not timed", "reason": str(reason)})
        return "not timed"
    except SideFailed as failure:
        if failure.side is not sides[0]:
            raise OpgoldError(f"The baseline failed while it was timed: {failure}") from failure
        after.end_with(failure.report)
        return "not timed"
    entry = measurement.record("the baseline", limit)
    result.timing.append(entry)
    result.stage = result.stage if after.ended else "time"
    if entry["conclusion"] == "slow":
        after.end(Outcome.SLOW, "time", describe(entry))
    if measurement.ratio.high < 1 / limit:
        return "faster"
    return {"slow": "slower", "within": "same"}.get(entry["conclusion"], "inconclusive")
