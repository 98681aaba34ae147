"""Confirms that a case really fails, every time, and through the runtime's fault."""

import re
from collections import Counter
from dataclasses import dataclass, replace

from opgold.engine import goldens
from opgold.engine.core import Engine
from opgold.engine.run import Run
from opgold.errors import BadInput, OpgoldError, Unavailable
from opgold.formats import find_format
from opgold.golden.reference import Arithmetic, Golden
from opgold.golden.unknown import Unknown
from opgold.sources.tests import Checking, Test, TestData
from opgold.suite.case import Refusal
from opgold.suite.failure import Failure, gist, without_path
from opgold.suite.mismatch import Cause, Mismatch
from opgold.suite.outcomes import Outcome
from opgold.suite.target import Target
from opgold.worker.job import Tensors

DEFAULT_RUNS = 5
_RUNS_OF_A_HANG = 2  # each takes the whole timeout

_OTHERS = {
    Cause.DATA: "the model or its stored outputs",
    Cause.CONVERTER: "the converter that made the model",
    Cause.RUNTIME: "the runtime that ran what it made",
}


class NotReproduced(OpgoldError):
    """The case is usable, but does not fail as it must for the work to go on."""


@dataclass(frozen=True)
class Suspect:
    """A confirmed failure."""

    engine: Engine
    run: Run  # one that shows it
    good: Target | None  # where the same case is right
    runs: int  # how many runs in a row make a failure certain

    @property
    def test(self) -> Test:
        """The one data set that fails."""
        return replace(self.run.test, further=())

    @property
    def target(self) -> Target:
        return self.run.target

    @property
    def data(self) -> TestData:
        assert self.run.data
        return self.run.data

    @property
    def golden(self) -> Golden | None:
        return golden_of(self.run, self.engine)

    @property
    def standalone(self) -> Test:
        """The case apart from its suite's expectations, with a golden that need not be found again."""
        case, golden = replace(self.test.case, known=(), runtimes=(), budgets=()), self.golden
        # With no answer to be had, the failure is a refusal or a crash, and to run at all is to be right.
        unchecked = golden is None and not isinstance(case.expected, Refusal)
        test = self.test.with_data(replace(self.data, golden=golden))
        return replace(test, case=case, checking=Checking.NONE if unchecked else Checking.ALL)

    @property
    def failure(self) -> Failure:
        return Failure.seen_in(self.run.seen)


def confirm(
    engine: Engine, test: Test, target: Target, good: Target | None = None, runs: int = DEFAULT_RUNS
) -> Suspect:
    for each in filter(None, (target, good)):
        engine.connect(each)
    untimed = " Its budgets were not timed: `opgold check` does that." if test.case.budgets else ""
    test = _alone(test)
    first = engine.run(test, target)
    if not first.right and (any(first.around) or first.test.data_set):
        test = _on_its_own(first, engine)
        first = engine.run(test, target)
    if good and first.unchecked:
        test = judged_by(good, first, engine) or test
        first = engine.run(test, target)
    runs = min(runs, _RUNS_OF_A_HANG) if first.seen.outcome == Outcome.TIMEOUT else runs
    tries = [conclusive(first), *(conclusive(engine.run(test, target)) for _ in range(runs - 1))]
    failed = [run for run in tries if not run.right]
    if not failed:
        raise NotReproduced(
            f"{test.id} does not fail on {first.where}: it was right in {runs} of {runs} runs.{untimed}"
        )
    kinds = Counter(Failure.seen_in(run.seen) for run in failed)
    if len(failed) < runs or len(kinds) > 1:
        seen = {Failure.seen_in(run.seen): told(run) for run in failed}
        counts = "".join(f"\n    {count} of {runs} runs: {seen[kind]}" for kind, count in kinds.items())
        how = "only sometimes" if len(failed) < runs else "in changing ways"
        cure = "\nA larger --repeat may make it fail in every session." * (len(failed) < runs)
        raise NotReproduced(f"{test.id} fails {how} on {first.where}, so no search could be trusted.{counts}{cure}")
    suspect = Suspect(engine, first, good, runs)
    return _held_against(good, suspect) if good else suspect


def _on_its_own(run: Run, engine: Engine) -> Test:
    """The data set or step that fails. The inputs that ran around it stay with it if it needs them."""
    assert run.data
    data = replace(run.data, steps=None)
    alone = run.test.with_data(data)
    if not any(run.around) or Failure.seen_in(engine.run(alone, run.target).seen).same_as(Failure.seen_in(run.seen)):
        return alone
    return run.test.with_data(replace(data, before=run.around[0], after=run.around[1]))


def accuse(suspect: Suspect) -> Suspect:
    """The part of the failure that is the runtime's. Raises if none is."""
    if is_innocent(suspect.run, suspect.good):
        causes = {each.cause for each in suspect.run.seen.mismatches}
        culprit = next((text for cause, text in _OTHERS.items() if cause in causes), "the model's own precision")
        raise NotReproduced(
            f"{suspect.test.id} is wrong because of {culprit}, so {suspect.run.where} is not accused.\n"
            f"    {told(suspect.run)}"
        )
    if not (excused := _excused(suspect.run, suspect.good)):
        return suspect
    # Or they would hide the pass that cures the rest, and the script would fail on a mended runtime.
    test = replace(suspect.test, ignored=(*suspect.test.ignored, *excused))
    return confirm(suspect.engine, test, suspect.target, suspect.good, suspect.runs)


def is_innocent(run: Run, good: Target | None) -> bool:
    """Whether it is wrong, but in no output through the runtime's fault."""
    return 0 < len(_excused(run, good)) == len(run.seen.mismatches)


def _excused(run: Run, good: Target | None) -> list[str]:
    """The model's precision is no excuse if another runtime copes. Stored outputs may be that runtime's own mistake."""
    spec = run.target.runtime.spec
    partner = Cause.RUNTIME if spec.runs_on else None if spec.without_kernels else Cause.CONVERTER  # it may be both
    return [
        each.output
        for each in run.seen.mismatches
        if each.cause in (Cause.DATA, partner) or (each.cause.is_precision and not good)
    ]


def told(run: Run) -> str:
    """For people."""
    return without_path(str(run.seen))


def conclusive(run: Run) -> Run:
    """Raises unless the run says something about the runtime."""
    seen = run.seen
    if run.unconvertible:
        raise BadInput(f"opgold's own converter stopped, so {run.where} never saw the model: {seen.message}")
    if seen.outcome == Outcome.UNAVAILABLE:
        raise Unavailable(f"{run.test.id} could not be judged on {run.where}. {seen.message}")
    if seen.outcome == Outcome.ERROR:
        if run.bad_input:
            raise BadInput(seen.message)
        raise OpgoldError(f"opgold itself failed at {seen.stage}, so {run.where} is not blamed: {seen.message}")
    if run.predates:
        raise BadInput(f"{run.where} predates this model's opset, which is no bug. Choose a newer release.")
    return run


def golden_of(run: Run, engine: Engine) -> Golden | None:
    """None if the case must be refused, or nothing knows its right outputs."""
    try:
        golden = goldens.find(run.test, engine.harness)
    except OpgoldError:
        return None
    return golden if golden and golden.outputs else None


def whole_answer(run: Run, engine: Engine) -> Tensors:
    """The right outputs if all of them are known, and otherwise none."""
    assert run.data
    golden, ignored = golden_of(run, engine), set(run.test.ignored)
    if ignored and (ports := find_format(run.data.model.format).ports(run.data.model)):  # they may have been cut away
        ignored &= {port.name for port in ports[1]}
    return golden.outputs if golden and not golden.unknown and not ignored else {}


def wrong_outputs(run: Run) -> Tensors:
    """The goldens of the outputs that the run got wrong."""
    wrong = {each.output for each in run.seen.mismatches} & run.outputs.keys()
    return {name: want for name, want in run.golden.outputs.items() if name in wrong} if run.golden else {}


def oracle_outputs(engine: Engine, test: Test) -> Tensors | None:
    """The oracle's own answer, whatever the case expects, or None unless it knows every output."""
    if not find_format(engine.harness.cache.data(test).model.format).oracle_reads:
        return None
    outputs = goldens.exact(test, engine.harness)
    return None if any(isinstance(value, Unknown) for value in outputs.values()) else outputs


def against_oracle(suspect: Suspect) -> tuple[Mismatch, ...] | None:
    """How the oracle's outputs differ from the case's golden. None if either is not to be had."""
    engine, test, golden = suspect.engine, suspect.test, suspect.golden
    if golden is None or (own := oracle_outputs(engine, test)) is None:
        return None
    return goldens.reference(test, golden, engine.harness).examine(own, Arithmetic()).mismatches


def judged_by(good: Target, run: Run, engine: Engine, *, wholly: bool = False) -> Test | None:
    """The same case, with the good runtime's outputs where the oracle has none, or else `wholly` in their place."""
    control = engine.run(replace(run.test, checking=Checking.NONE, further=()), good)
    if not (control.outputs and control.data):
        return None
    golden = goldens.completed_by(control, control.where, engine.harness)  # which leaves out what is random
    if wholly:
        outputs = {name: value for name, value in control.outputs.items() if name in golden.outputs}
        golden = Golden(outputs, control.where, unknown=golden.unknown)
    return run.test.with_data(replace(control.data, golden=golden))


def _alone(test: Test) -> Test:
    """A suite's case is taken as a user's model: the oracle is asked afresh, and may lack an operator."""
    return replace(test, store=None, needs_golden=False, may_skip=False, has_source=False, timed=False)


def _held_against(good: Target, suspect: Suspect) -> Suspect:
    engine, test = suspect.engine, suspect.test
    run = engine.run(test, good)
    if run.unchecked:
        judged = None if suspect.data.golden else judged_by(good, run, engine)
        return confirm(engine, judged, suspect.target, good, suspect.runs) if judged else suspect
    if conclusive(run).right:
        return suspect
    if suspect.failure.outcome == Outcome.CRASH and run.seen.outcome == Outcome.REFUSED and not suspect.golden:
        # An invalid model has no right outputs. The cure for its crash is a clean refusal.
        words = max(re.split(r"\d+", gist(run.seen.message)), key=len).strip()  # sizes will change
        case = replace(test.case, expected=Refusal(stage=run.seen.stage, message=words))
        return confirm(engine, replace(test, case=case), suspect.target, good, suspect.runs)
    raise NotReproduced(f"{run.where} was given as good, but it is not right either: {told(run)}")
