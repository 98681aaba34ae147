"""Confirms that a case really fails, every time, and through the runtime's fault."""

import os
import re
from collections import Counter
from dataclasses import dataclass, replace

import onnx

from opgold.engine.attempt import Attempt
from opgold.engine.core import Engine
from opgold.engine.subjects import Material, Subject
from opgold.errors import BadInput, OpgoldError, Unavailable
from opgold.formats.limits import Limits
from opgold.formats.onnx.graphs import all_nodes, read_onnx
from opgold.golden.reference import Golden
from opgold.suite.case import Refusal
from opgold.suite.outcomes import Outcome
from opgold.suite.target import Target
from opgold.suite.verdicts import gist
from opgold.triage.failure import Failure, told, without_path
from opgold.worker.job import Tensors

DEFAULT_RUNS = 5
_MODEST_BYTES = 4 << 20
_RUNS_OF_A_HANG = 2  # each takes the whole timeout


class NotReproduced(OpgoldError):
    """The case is usable, but does not fail as it must for the work to go on."""


@dataclass(frozen=True)
class Suspect:
    """A confirmed failure."""

    engine: Engine
    attempt: Attempt  # a run that shows it
    good: Target | None  # where the same case is right
    runs: int  # how many runs in a row make a failure certain

    @property
    def subject(self) -> Subject:
        """The one data set that fails."""
        return replace(self.attempt.subject, further=())

    @property
    def target(self) -> Target:
        return self.attempt.target

    @property
    def material(self) -> Material:
        return self.attempt.prepared.material

    @property
    def standalone(self) -> Subject:
        """The case apart from its suite's expectations, with a golden that need not be found again."""
        case, golden = replace(self.subject.case, known=(), runtimes=(), budgets=()), golden_of(self.attempt)
        # With no answer to be had, the failure is a refusal or a crash, and to run at all is to be right.
        unchecked = golden is None and not isinstance(case.expected, Refusal)
        material = replace(self.material, golden=golden)
        return replace(with_material(self.subject, material), case=case, time_only=unchecked)

    @property
    def failure(self) -> Failure:
        return Failure.of(self.attempt.result)


def confirm(
    engine: Engine, subject: Subject, target: Target, good: Target | None = None, runs: int = DEFAULT_RUNS
) -> Suspect:
    for each in filter(None, (target, good)):
        engine.stations.get(each)
    first = engine.attempt(subject, target)
    if good and first.unjudged:
        subject = judged_by(good, first) or subject
        first = engine.attempt(subject, target)
    runs = min(runs, _RUNS_OF_A_HANG) if first.result.outcome == Outcome.TIMEOUT else runs
    attempts = [conclusive(first), *(conclusive(engine.attempt(subject, target)) for _ in range(runs - 1))]
    failed = [attempt for attempt in attempts if not attempt.right]
    where = first.result.target
    if not failed:
        untimed = " Its budgets were not timed: `opgold check` does that." if subject.case.budgets else ""
        raise NotReproduced(f"{subject.id} does not fail on {where}: it was right in {runs} of {runs} runs.{untimed}")
    kinds = Counter(Failure.of(attempt.result) for attempt in failed)
    if len(failed) < runs or len(kinds) > 1:
        seen = {Failure.of(attempt.result): told(attempt.result) for attempt in failed}
        counts = "".join(f"\n    {count} of {runs} runs: {seen[kind]}" for kind, count in kinds.items())
        how = "only sometimes" if len(failed) < runs else "in changing ways"
        raise NotReproduced(f"{subject.id} fails {how} on {where}, so no search could be trusted.{counts}")
    suspect = Suspect(engine, first, good, runs)
    return _held_against(good, suspect) if good else suspect


def with_oracle_at_hand(subject: Subject, engine: Engine) -> Subject:
    """For a modest model, starting the oracle's own process would take longer than all of the search."""
    model = subject.material(engine).model
    if model.format != "onnx" or model.sidecars or subject.limits != Limits():
        return subject
    size = os.path.getsize(model.path) if model.path else len(model.data)
    return subject if size > _MODEST_BYTES or may_never_end(read_onnx(model)) else replace(subject, isolated=False)


def may_never_end(model: onnx.ModelProto) -> bool:
    """Such a model is evaluated only in a process that can be ended."""
    return any(node.op_type == "Loop" for body in (model.graph, *model.functions) for node in all_nodes(body))


def conclusive(attempt: Attempt) -> Attempt:
    """Raises unless the attempt says something about the runtime."""
    result = attempt.result
    if result.outcome == Outcome.UNAVAILABLE:
        raise Unavailable(f"{result.case} could not be judged on {result.target}. {result.message}")
    if result.outcome == Outcome.ERROR:
        if result.bad_input:
            raise BadInput(result.message)
        raise OpgoldError(f"opgold itself failed at {result.stage}, so {result.target} is not blamed: {result.message}")
    if result.predates:
        raise BadInput(f"{result.target} predates this model's opset, which is no bug. Choose a newer release.")
    if attempt.job is None:
        raise BadInput(f"opgold's own converter stopped, so {result.target} never saw the model: {result.message}")
    return attempt


def golden_of(attempt: Attempt) -> Golden | None:
    """None if the case must be refused, or nothing knows its right outputs."""
    try:
        return attempt.prepared.golden()
    except OpgoldError:
        return None


def whole_answer(attempt: Attempt) -> Tensors:
    """The right outputs if all of them are known, and otherwise none."""
    golden, model, ignored = golden_of(attempt), attempt.prepared.material.model, attempt.subject.ignored
    if ignored and model.format == "onnx":  # they may have been cut away
        ignored = tuple(each.name for each in read_onnx(model, weights=False).graph.output if each.name in ignored)
    return golden.outputs if golden and not golden.unknown and not ignored else {}


def wrong_outputs(attempt: Attempt) -> Tensors:
    """The goldens of the outputs that the attempt got wrong."""
    golden, got = golden_of(attempt), attempt.result.outputs
    if golden is None or attempt.result.outcome != Outcome.WRONG:
        return {}
    found = attempt.prepared.reference.examine(got, attempt.arithmetic, attempt.halved)
    wrong = {each.output for each in found.mismatches}
    return {name: want for name, want in golden.outputs.items() if name in wrong and name in got}


def oracle_outputs(engine: Engine, subject: Subject, material: Material) -> Tensors | None:
    """The oracle's own answer, whatever the case expects, or None unless it knows every output."""
    case = replace(subject.case, expected=None, all_nan=True)
    plain = replace(with_material(subject, replace(material, golden=None)), case=case, ignored=())
    try:
        golden = engine.prepared.get(plain, engine).golden()
    except OpgoldError:
        return None
    return golden.outputs if golden and not golden.unknown else None


def with_material(subject: Subject, material: Material) -> Subject:
    return replace(subject, read=lambda _: material, suite=None, store=None, further=())


def judged_by(good: Target, attempt: Attempt, *, wholly: bool = False) -> Subject | None:
    """The same case, with the good runtime's outputs where the oracle has none, or else `wholly` in their place."""
    result = attempt.engine.attempt(replace(attempt.subject, time_only=True, further=()), good).result
    if not result.outputs:
        return None
    golden = attempt.prepared.completed_by(result.outputs, result.target)  # which leaves out what is random
    if wholly:
        outputs = {name: value for name, value in result.outputs.items() if name in golden.outputs}
        golden = Golden(outputs, result.target, unknown=golden.unknown)
    return with_material(attempt.subject, replace(attempt.prepared.material, golden=golden))


def _held_against(good: Target, suspect: Suspect) -> Suspect:
    engine, subject = suspect.engine, suspect.subject
    attempt = engine.attempt(subject, good)
    if attempt.unjudged:
        judged = None if suspect.material.golden else judged_by(good, attempt)
        return confirm(engine, judged, suspect.target, good, suspect.runs) if judged else suspect
    result = conclusive(attempt).result
    if attempt.right:
        return suspect
    if suspect.failure.outcome == Outcome.CRASH and result.outcome == Outcome.REFUSED and not golden_of(attempt):
        # An invalid model has no right outputs. The cure for its crash is a clean refusal.
        words = max(re.split(r"\d+", gist(without_path(result.message))), key=len).strip()  # sizes will change
        case = replace(subject.case, expected=Refusal(stage=result.stage, message=words))
        return confirm(engine, replace(subject, case=case), suspect.target, good, suspect.runs)
    raise NotReproduced(f"{result.target} was given as good, but it is not right either: {told(result)}")
