"""Finds the suite that already tracks a cause."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from opgold.engine.run import Run
from opgold.formats.onnx.graphs import peek
from opgold.hunt.bends import TYPES
from opgold.hunt.causes import NO_NODE, Cause, Symptom, at_any_level, kin_of, specimen_of
from opgold.hunt.generator import operators_of
from opgold.hunt.inquiry import Inquiry
from opgold.sources.tests import Test, format_of_model
from opgold.suite.case import Refusal, Suite
from opgold.suite.failure import Failure
from opgold.suite.known import Known
from opgold.suite.outcomes import Outcome
from opgold.suite.target import Runtime, Setting
from opgold.triage.folders import holds_all_of
from opgold.triage.suspect import NotReproduced, Suspect

_MOST_NODES, _MOST_BYTES = 40, 1 << 20  # a larger model could fail for any reason, and is slow to ask


class Tracker:
    def __init__(self, inquiry: Inquiry) -> None:
        runtime, own = inquiry.target.runtime, inquiry.engine.connect(inquiry.target).setting
        shared = [replace(own, variant=each) for each in runtime.spec.shares_bugs.get(runtime.variant, ())]
        self._cases = [
            _SuiteCase(inquiry, test, known, None if setting is own else setting.variant)
            for setting in (own, *shared)
            for test in inquiry.suites
            if (known := [each for each in test.case.known if each.applies(setting)]) and _may_be_hunted(test)
        ]
        self._controls = [
            _SuiteCase(inquiry, test, [], None)
            for test in inquiry.suites
            if _must_pass(test, runtime, [own, *shared]) and _may_be_hunted(test)
        ]

    def of(self, cause: Cause, run: Run) -> str:
        """The id of a case that is known to fail here as this does, or nothing."""
        tracking = (each.source for each in self._cases if each.tracks(cause, run))
        return next((each.id for each in tracking if not self._breaks_a_control(each.suite, cause, run)), "")

    def nearest(self, cause: Cause) -> str:
        """The id of a case whose bug this may be, though it shows in another way. That is for people to say."""
        return next((each.source.id for each in self._cases if each.resembles(cause)), "")

    def _breaks_a_control(self, suite: Suite, cause: Cause, run: Run) -> bool:
        """A new bug may show in a known case too, which then seems to track it. The cases beside that one tell."""
        return any(each.source.suite is suite and each.tracks(cause, run) for each in self._controls)


def _must_pass(test: Test, runtime: Runtime, settings: Sequence[Setting]) -> bool:
    """On this runtime, with nothing but its model and inputs."""
    case = test.case
    if case.requires or not holds_all_of(case) or any(each.applies(on) for each in case.known for on in settings):
        return False
    return any(each.label == runtime.label for each in test.runtimes([runtime]))


def _may_be_hunted(test: Test) -> bool:
    case, model_format = test.case, format_of_model(test.case.model)
    is_onnx = model_format is None or model_format.oracle_reads
    return is_onnx and not case.through and not isinstance(case.expected, Refusal)


@dataclass
class _SuiteCase:
    """Its model is treated as one that the hunt drew. Each step is taken once, and only if a cause comes that far."""

    inquiry: Inquiry
    source: Test
    known: list[Known]  # none for a control, of which any failure counts
    shared_by: str | None  # the variant that `known` is about, if the target only uses its passes or kernels

    def tracks(self, cause: Cause, run: Run) -> bool:
        if not self._fails_alike(cause, run):
            return False
        if self.shared_by is None:
            return True
        # Or else the target has a kernel of its own with the same mistake, which that suite says nothing of.
        other = replace(run.target, runtime=replace(run.target.runtime, chosen_variant=self.shared_by))
        return Failure.seen_in(self.inquiry.engine.run(run.test, other).seen).same_as(Failure.seen_in(run.seen))

    def _fails_alike(self, cause: Cause, run: Run) -> bool:
        ours = cause.symptom
        if self.known and not any(each.outcome == ours.outcome for each in self.known):
            return False
        if not self._kin or (ours.operators != NO_NODE and ours.kin.isdisjoint(self._kin)):
            return False
        if not cause.steady:
            comes_and_goes = any((each.sometimes or each.rate) and each.matches(run.seen) for each in self.known)
            return comes_and_goes and self._operators <= operators_of(specimen_of(run).model)
        if not self._run or (cause.is_a_kernels and not ours.operators <= self._whole.operators):
            return False
        if ours.outcome == Outcome.REFUSED and any(each.matches(run.seen) for each in self.known):
            ours = replace(ours, reason=self._whole.reason)  # the suite has said which words count
        if ours.reason != self._whole.reason or not ours.needs <= self._whole.has:
            return False
        # With one fusion off, another may make the same mistake in the suite's model.
        if not (self.inquiry.is_cured_alike(cause, self._run.test) or self._is_also_blamed(cause.passes)):
            return False
        if ours.same_as(theirs := Symptom.of(*self._straightened), by_pass=bool(cause.passes)):
            return True
        return ours.kin <= theirs.kin and ours.same_as(self._reduced, by_pass=bool(cause.passes))

    def resembles(self, cause: Cause) -> bool:
        ours = cause.symptom
        if not (ours.kin <= self._kin and self._run and ours.needs - TYPES <= self._whole.has):
            return False
        return self.inquiry.is_cured_alike(cause, self._run.test)

    def _is_also_blamed(self, passes: tuple[str, ...]) -> bool:
        return bool(passes) and any(at_any_level(passes) <= at_any_level(each) for each in self._cures)

    @cached_property
    def _test(self) -> Test | None:
        try:
            data = self.source.read()
        except Exception:  # it runs the suite's own code, and that suite's run reports the failure
            return None
        model = data.model
        is_small = model.format == "onnx" and not model.sidecars and len(model.read()) < _MOST_BYTES
        if is_small and len(peek(model).graph.node) <= _MOST_NODES:
            return self.inquiry.test(self.source.case.name, model, data.inputs)
        return None

    @cached_property
    def _operators(self) -> frozenset[str]:
        return operators_of(peek(self._test.read().model)) if self._test else frozenset()

    @cached_property
    def _kin(self) -> frozenset[str]:
        return kin_of(self._operators)

    @cached_property
    def _run(self) -> Run | None:
        """If it fails as its suite says."""
        assert self._test
        run = self.inquiry.engine.run(self._test, self.inquiry.target)
        counts = not self.known or any(each.matches(run.seen) for each in self.known)
        return run if counts and not self.inquiry.excuse(run) else None

    @cached_property
    def _whole(self) -> Symptom:
        assert self._run
        return Symptom.of(self._run)

    @cached_property
    def _cures(self) -> list[tuple[str, ...]]:
        assert self._run
        with suppress(NotReproduced):
            if blamed := self.inquiry.blame(Suspect(self.inquiry.engine, self._run, None, 1)):
                return blamed.cures
        return []

    @cached_property
    def _straightened(self) -> tuple[Run, Sequence[str]]:
        assert self._run
        return self.inquiry.straightened(self._run)

    @cached_property
    def _reduced(self) -> Symptom:
        run, needs = self._straightened
        return Symptom.of(self.inquiry.reduced(run), needs)
