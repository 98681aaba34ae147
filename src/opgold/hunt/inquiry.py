"""The questions that a hunt asks about one failing model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from opgold.engine.core import Engine
from opgold.engine.run import Run
from opgold.formats import find_format
from opgold.formats.onnx.graphs import onnx_artifact
from opgold.hunt.bends import bends_of, straightened
from opgold.hunt.causes import Cause, Symptom, at_any_level, specimen_of
from opgold.hunt.excuses import Excuses
from opgold.sources.tests import Checking, Test, TestData
from opgold.spec import Passes
from opgold.suite.case import Case
from opgold.suite.failure import Failure
from opgold.suite.outcomes import Outcome
from opgold.suite.target import Runtime, Target
from opgold.triage.blame import Blame, blame, passes_of
from opgold.triage.reduce.reducer import reduce
from opgold.triage.suspect import NotReproduced, Suspect, accuse, confirm
from opgold.worker.job import Artifact, Tensors

_RUNS = 2  # in a row, before a failure is believed
_ROUNDS = 3  # of reducing and straightening
_SECONDS_TO_REDUCE = 30.0


@dataclass(frozen=True)
class _Built:
    model: Artifact

    def build(self, inputs: Tensors) -> Artifact:
        return self.model


class Form(NamedTuple):
    """A failure with as few nodes and bends as it can have."""

    suspect: Suspect
    symptom: Symptom


class Inquiry:
    def __init__(
        self,
        engine: Engine,
        target: Target,
        baseline: Target | None,
        suites: Sequence[Test],
        options: Mapping[str, Any],
    ) -> None:
        self.engine, self.target, self.baseline, self.suites = engine, target, baseline, suites
        self._options, self._excuses = options, Excuses(engine, target, baseline, suites)
        self.excuse = self._excuses.of
        self._witnessed: tuple[object, Run | None] = None, None

    def test(self, name: str, model: Artifact, inputs: Tensors) -> Test:
        data = TestData(model, inputs)
        # Starting threads would take longer than these models do.
        case = Case(name, _Built(model), options=self._options, threads=1)
        return Test(name, case, lambda: data, checking=Checking.ALL)

    def witness(self, test: Test) -> Run | None:
        """A run that agrees with the oracle about this model: on the baseline, unoptimised, or on reference kernels."""
        runs = (self.engine.run(test, each) for each in (self.baseline, self._excuses.plain, self._reference) if each)
        if (key := (test.read, test.ignored)) != self._witnessed[0]:  # each step asks, and a crash is slow to repeat
            self._witnessed = key, next((run for run in runs if run.right), None)
        return self._witnessed[1]

    def is_cured_alike(self, cause: Cause, test: Test) -> bool:
        if cause.passes and self._passes:
            names = at_any_level(cause.passes)
            twins = [each for each in self._passes.likely if at_any_level([each]) <= names]
            return self._excuses.is_right_without([*cause.passes, *twins], test)
        if self._excuses.plain is None or self.baseline or cause.symptom.outcome in (Outcome.CRASH, Outcome.TIMEOUT):
            return True
        return self.engine.run(test, self._excuses.plain).right == bool(cause.right_on)

    def form_of(self, run: Run) -> Form:
        """Raises `NotReproduced` if it does not fail in the same way again."""
        if run.seen.outcome == Outcome.TIMEOUT:  # each attempt that hangs would take the whole timeout
            return Form(confirm(self.engine, run.test, self.target, self.baseline, 1), Symptom.of(run))
        accused = accuse(Suspect(self.engine, run, self.baseline, 1)).run
        small, needs = self.straightened(accused)
        for _ in range(_ROUNDS):  # each may allow what the other could not do before
            if (cut := self.reduced(small)) is small:
                break
            small, needs = self.straightened(cut, needs)
            if small is cut:
                break
        try:
            suspect = self._confirmed(small, runs=1)
        except NotReproduced:  # the search may have drifted to a model that fails only sometimes
            suspect, needs = self._confirmed(accused), ()
        return Form(suspect, Symptom.of(suspect.run, needs))

    def cropped(self, suspect: Suspect, cause: Cause) -> Suspect:
        """With its tensors as small as they can be, which takes too long to do for more than a write-up."""
        if suspect.run.seen.outcome == Outcome.TIMEOUT:
            return suspect
        small = self.reduced(suspect.run, crop=True)
        try:
            return self._confirmed(small) if self.is_cured_alike(cause, small.test) else suspect
        except NotReproduced:
            return suspect

    def blame(self, suspect: Suspect) -> Blame | None:
        """None if no pass can be to blame."""
        if self._passes is None or (self._excuses.plain and not self.witness(suspect.test)):
            return None
        # The library holds thousands of names, and the likely few are far quicker to search.
        likely = [name for name in dict.fromkeys(self._passes.likely) if name not in self._passes.groups]
        found = blame(suspect, Passes(likely or self._passes.names))
        return found if found.settled else blame(suspect, self._passes)

    def reduced(self, run: Run, *, crop: bool = False) -> Run:
        """The run itself, if the search ends at a model that has an excuse: that must not excuse this one."""
        graph = specimen_of(run).model.graph
        if not crop and len(graph.node) == len(graph.output) == 1:
            return run
        # A witness must stay right, which keeps the search from drifting to a model that is invalid.
        witness = self.witness(run.test)
        suspect = Suspect(self.engine, run, witness.target if witness else None, 1)
        reduction = reduce(suspect, _SECONDS_TO_REDUCE, steady=False, crop=crop)
        if reduction.stopped == "Interrupted":
            raise KeyboardInterrupt
        if (small := reduction.finding.run) is run:
            return run
        test = replace(small.test, case=run.test.case, checking=Checking.ALL)
        small = replace(small, test=test)
        return run if self.excuse(small) else small

    def straightened(self, run: Run, needed: Sequence[str] = ()) -> tuple[Run, Sequence[str]]:
        """Without the bends that make no difference, and with the names of those that are seen to make one."""
        specimen, failure, needs = specimen_of(run), Failure.seen_in(run.seen), [*needed]
        witnessed, tried = self.witness(run.test), set(needed)
        while bend := next((each for each in bends_of(specimen) if each not in tried), None):
            tried.add(bend)
            if not (plainer := straightened(specimen, bend)).is_well_formed:
                continue
            test = run.test.with_data(TestData(onnx_artifact(plainer.model), plainer.inputs))
            again = self.engine.run(test, self.target)
            if again.right:
                needs.append(bend)
            # The checker and the oracle let some invalid models through, so a witness must stay right.
            elif Failure.seen_in(again.seen).same_as(failure) and not self.excuse(again):
                run, specimen = (again, plainer) if not witnessed or self.witness(test) else (run, specimen)
        return run, needs

    @cached_property
    def _reference(self) -> Target | None:
        """If it is right, opgold's own converter is cleared too."""
        runtime = self.target.runtime
        label = None if runtime.spec.runs_on else find_format(runtime.spec.formats[0]).reference_runtime
        return (
            Target(Runtime.parse(label))
            if label and label != runtime.label and "onnx" not in runtime.spec.formats
            else None
        )

    @cached_property
    def _passes(self) -> Passes | None:
        return passes_of(self.engine, self.target) if self.target.runtime.spec.optimiser else None

    def _confirmed(self, run: Run, runs: int = _RUNS) -> Suspect:
        again = confirm(self.engine, run.test, self.target, self.baseline, runs)
        if not again.failure.same_as(Failure.seen_in(run.seen)):
            raise NotReproduced(f"{run.test.id} fails in changing ways.")
        return again
