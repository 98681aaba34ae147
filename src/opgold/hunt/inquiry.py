"""The questions that a hunt asks about one failing model."""

import re
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property

from opgold.engine import goldens
from opgold.engine.core import Engine
from opgold.engine.run import Run
from opgold.errors import OpgoldError
from opgold.formats.onnx.graphs import onnx_artifact, peek, read_onnx
from opgold.golden.unknown import Unknown
from opgold.hunt.causes import NO_NODE, Cause, Symptom, kin_of
from opgold.hunt.generator import operators_of
from opgold.hunt.ledger import Fate
from opgold.sources.tests import Test, TestData
from opgold.spec import Passes
from opgold.suite.failure import Failure, gist, wording
from opgold.suite.outcomes import Outcome
from opgold.suite.target import Target
from opgold.triage.blame import blame, optimiser_of, passes_of
from opgold.triage.reduce.specimen import Specimen
from opgold.triage.suspect import Suspect, is_innocent

_MISSING_KERNEL = re.compile(
    r"(?i)could not find an implementation|not[ _]implemented|unimplemented|unsupported|not (yet |currently )?supported"
    r"|does(n't| not) support|only supports?|is supported only|not yet impl|no implementation"
)


def symptom_of(run: Run) -> Symptom:
    assert run.data
    return Symptom.of(run.seen, read_onnx(run.data.model), run.data.inputs)


class Inquiry:
    def __init__(self, engine: Engine, target: Target, baseline: Target | None, suites: Sequence[Test]) -> None:
        self.engine, self.target, self.baseline = engine, target, baseline
        self._suites = [replace(each, timed=False) for each in suites if each.case.known]
        self._symptoms: dict[Test, Symptom | None] = {}
        runtime = target.runtime
        all_off = runtime.spec.optimiser.all_off(runtime.variant) if runtime.spec.optimiser else None
        optimises = all_off not in (None, runtime.variant)
        self._plain = Target(replace(runtime, chosen_variant=all_off), target.device) if optimises else None

    def excuse(self, run: Run) -> tuple[Fate, str] | None:
        """Why this run is no finding. None if it is one."""
        seen = run.seen
        if run.ok:
            return Fate.RIGHT, ""
        if seen.outcome == Outcome.ERROR:  # bad input is a golden that is all NaN
            return Fate.UNCHECKED if run.bad_input else Fate.ERROR, wording(seen.message).partition(". Choose")[0]
        if seen.outcome == Outcome.UNAVAILABLE or run.predates:
            fate = Fate.UNCONVERTED if run.unconvertible else Fate.UNCHECKED if run.unchecked else Fate.UNAVAILABLE
            return fate, wording(seen.message)
        if seen.outcome == Outcome.MISPLACED:
            return Fate.DECLINED, ""
        if seen.mismatches and all(each.cause.is_precision for each in seen.mismatches):
            return Fate.PRECISION, ""
        if missing := self._missing_kernel(run):
            return Fate.MISSING, gist(wording(missing))
        return self._doubt(run) or self._another_at_fault(run)

    def witness(self, test: Test) -> Run | None:
        """A run that agrees with the oracle about this model: on the baseline, or without optimisation."""
        runs = (self.engine.run(test, each) for each in (self.baseline, self._plain) if each)
        return next((run for run in runs if run.right), None)

    def is_of(self, cause: Cause, run: Run, symptom: Symptom) -> bool:
        """Whether an earlier cause accounts for this failure, which then need not be reduced."""
        return cause.symptom.may_show_in(symptom, by_pass=bool(cause.passes)) and self._cured_alike(cause, run.test)

    def without_needless_attributes(self, run: Run) -> Run:
        """`reduce` leaves attributes alone, but those that the failure needs tell one cause from another."""
        assert run.data
        data, failure, model = run.data, Failure.seen_in(run.seen), read_onnx(run.data.model)
        witnessed = self.witness(run.test)  # the checker and the oracle let some invalid models through
        for node in model.graph.node:
            for attribute in [*map(copy, node.attribute)]:
                node.attribute.remove(attribute)
                if Specimen(model, data.inputs).is_well_formed:
                    simpler = run.test.with_data(TestData(onnx_artifact(model), data.inputs))
                    tried = self.engine.run(simpler, self.target)
                    alike = Failure.seen_in(tried.seen).same_as(failure) and not self.excuse(tried)
                    if alike and (not witnessed or self.witness(simpler)):
                        run = tried
                        continue
                node.attribute.append(attribute)
        return run

    def guilty_passes(self, suspect: Suspect) -> tuple[str, ...]:
        if self._passes is None:
            return ()
        # The library holds thousands of names, and the likely few are far quicker to search.
        likely = [name for name in dict.fromkeys(self._passes.likely) if name not in self._passes.groups]
        found = blame(suspect, Passes(likely or self._passes.names))
        cures = (found if found.settled else blame(suspect, self._passes)).cures
        return cures[0] if cures else ()

    def tracker(self, cause: Cause, run: Run) -> str:
        """The id of a suite's case that is known to fail here as this does, and that the same passes cure."""
        ours = cause.symptom
        for test in self._suites:
            known = [each for each in test.case.known if each.outcome == ours.outcome and each.applies(run.setting)]
            if not (known and self._is_related(test, cause)):
                continue
            if (theirs := self._symptom_in(test)) is None or ours.kin.isdisjoint(theirs.kin):
                continue
            if ours.outcome == Outcome.REFUSED and any(each.matches(run.seen) for each in known):
                theirs = replace(theirs, reason=ours.reason)
            if cause.passes and theirs.kin <= ours.kin:
                theirs = replace(theirs, kin=ours.kin)
            if ours.may_show_in(theirs, by_pass=bool(cause.passes)) and self._cured_alike(cause, test):
                return test.id
        return ""

    def _is_related(self, test: Test, cause: Cause) -> bool:
        """Asked before a suite's case is run, which may take long."""
        try:
            model = self.engine.harness.cache.data(test).model
        except OpgoldError:  # the suite's own run reports that
            return False
        if model.format != "onnx":
            return False
        return cause.symptom.kin == NO_NODE or not cause.symptom.kin.isdisjoint(kin_of(operators_of(peek(model))))

    def _symptom_in(self, test: Test) -> Symptom | None:
        """Of a suite's case, if it fails here."""
        if test not in self._symptoms:
            run = self.engine.run(test, self.target)
            self._symptoms[test] = symptom_of(run) if run.seen.outcome.blames_runtime else None
        return self._symptoms[test]

    @cached_property
    def _passes(self) -> Passes | None:
        return passes_of(self.engine, self.target) if self.target.runtime.spec.optimiser else None

    def _is_reported(self, run: Run) -> bool:
        known = (each for test in self._suites for each in test.case.known)
        return any(each.matches(run.seen) and each.applies(run.setting) for each in known)

    def _missing_kernel(self, run: Run) -> str:
        """The runtime's words for it. One that only the optimised graph needs is the optimiser's mistake."""
        if run.seen.outcome != Outcome.REFUSED or self._is_reported(run):
            return ""
        seen = (self.engine.run(run.test, self._plain) if self._plain else run).seen
        if seen.outcome != Outcome.REFUSED or not _MISSING_KERNEL.search(seen.message):
            return ""
        return "" if self.baseline and self.engine.run(run.test, self.baseline).right else seen.message

    def _cured_alike(self, cause: Cause, test: Test) -> bool:
        if cause.passes:
            options = optimiser_of(self.target).without(cause.passes, test.case.options)
            return self.engine.run(replace(test, case=replace(test.case, options=options)), self.target).right
        if self._plain is None or self.baseline:
            return True
        return self.engine.run(test, self._plain).right == bool(cause.right_on)

    def _doubt(self, run: Run) -> tuple[Fate, str] | None:
        """Only a valid model with one right answer can show a bug."""
        assert run.data
        model = read_onnx(run.data.model)
        # `reduce` states the true sizes, and onnx infers some wrongly.
        for dim in (dim for output in model.graph.output for dim in output.type.tensor_type.shape.dim):
            dim.Clear()
        if not Specimen(model, run.data.inputs).is_well_formed:
            return Fate.INVALID, "onnx's checker refuses it"
        answers = goldens.exact(run.test, self.engine.harness).values()
        for why in (each for each in answers if isinstance(each, Unknown)):
            return Fate.INVALID if why.misfit else Fate.UNCHECKED, wording(why.cause)
        return None

    def _another_at_fault(self, run: Run) -> tuple[Fate, str] | None:
        runtime = self.target.runtime
        if is_innocent(run, None):
            return Fate.PARTNER, ""
        if runtime.spec.runs_on and run.seen.stage != "convert" and "onnx" in runtime.runner.spec.formats:
            original = self.engine.run(run.test, Target(runtime.runner, self.target.device))
            if original.seen.outcome == run.seen.outcome:
                return Fate.PARTNER, ""
        if self.baseline and not (before := self.engine.run(run.test, self.baseline)).right:
            if before.seen.outcome.blames_runtime:
                return Fate.OLD, ""
            return Fate.ERROR, f"On the baseline: {wording(before.seen.message)}"
        return None
