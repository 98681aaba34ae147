"""Decides whether a smaller model still has the same failure, and remembers each one that did."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from google.protobuf.message import EncodeError

from opgold.engine import goldens
from opgold.engine.run import Run
from opgold.errors import BadInput
from opgold.formats import fingerprint
from opgold.formats.onnx.graphs import onnx_artifact, read_onnx
from opgold.golden.asking import OracleGaveUp
from opgold.sources.tests import Checking, Test, TestData
from opgold.suite.case import Refusal
from opgold.suite.failure import Failure
from opgold.suite.mismatch import Kind
from opgold.suite.outcomes import Outcome
from opgold.suite.placement import Placement
from opgold.triage.reduce.placement import Misplacement
from opgold.triage.reduce.specimen import Specimen
from opgold.triage.suspect import Suspect, against_oracle, judged_by, oracle_outputs, whole_answer
from opgold.worker.job import Tensors
from opgold.worker.runs import same_bits

_LEAST_SHARE_OF_ERROR = 0.25


@dataclass(frozen=True)
class Finding:
    specimen: Specimen
    run: Run  # in which it failed
    altered: bool = False


class Trial:
    def __init__(self, suspect: Suspect, progress: Callable[["Trial"], None]) -> None:
        self.suspect, self._progress = suspect, progress
        self.attempts = 0
        self.own_errors: list[str] = []
        self._engine, self._good = suspect.engine, suspect.good
        self._rejected: set[bytes] = set()
        data, case = suspect.data, suspect.test.case
        if data.model.format != "onnx":
            raise BadInput(f"reduce cuts ONNX graphs, and this is {data.model.format}. Give the ONNX behind it.")
        self.findings = [Finding(Specimen(read_onnx(data.model), data.inputs), suspect.run)]
        self._must_refuse = isinstance(case.expected, Refusal)
        if self._must_refuse and suspect.failure.outcome == Outcome.WRONG and not self._good:
            raise BadInput("This case must be refused, and any valid part of it is not. Name a runtime with --good.")
        self._ask_oracle = lru_cache(maxsize=2)(self._oracle_outputs)  # of the best, and of a candidate
        self._oracle_is_right = self._agrees_with_oracle()
        self._misplacement = Misplacement.of(suspect.run) if suspect.failure.outcome == Outcome.MISPLACED else None
        # A good accelerator need not take every part, so long as it computes it rightly.
        anywhere = [Placement(takes="any")] if self._good and self._good.runtime.variant else []
        # Only the failure is under test: what the case says of the whole model does not hold for its parts.
        self._case = replace(
            case,
            expected=case.expected if self._must_refuse else None,
            placement=self._misplacement.expected if self._misplacement else anywhere,
            known=(),
            budgets=(),
        )

    @property
    def best(self) -> Finding:
        return self.findings[-1]

    def accepts(self, candidate: Specimen | None, *, altered: bool = False) -> bool:
        """If so, it is the new best. A cut of a valid model is valid, but one that is `altered` must prove it."""
        if candidate is None or candidate.size >= self.best.specimen.size:
            return False
        return self._tried(candidate, altered)

    def restate(self, candidate: Specimen) -> None:
        """Prefer another form of the best, if it fails alike."""
        self._tried(candidate, altered=False)

    def fails_alike(self, run: Run) -> bool:
        if run.seen.outcome == Outcome.ERROR and not run.bad_input:
            self._engine.connect(run.target)  # raises if the device is lost
            self.own_errors.append(run.seen.message)
        if run.right or run.job is None or not Failure.seen_in(run.seen).part_of(self.suspect.failure):
            return False
        return self._misplacement is None or self._misplacement.shows_in(run)

    def outputs_of(self, specimen: Specimen) -> Tensors:
        """Unchecked, and empty if it does not run."""
        test = self._test(specimen)
        if test is None:
            return {}
        return self._engine.run(replace(test, checking=Checking.NONE), self._good or self.suspect.target).outputs

    def trace(self, specimen: Specimen) -> Tensors | None:
        """Every value of its main graph, if the oracle knows them all."""
        try:
            values: Tensors | None = goldens.ask_oracle(self._for_oracle(specimen), self._engine.harness)("trace")
        except OracleGaveUp:
            return None
        return values

    def right_outputs(self) -> Tensors:
        """Those of the best model, or nothing if they are not known."""
        run = self.best.run
        assert run.data
        return whole_answer(run, self._engine) if self._oracle_is_right or run.data.golden else {}

    def _tried(self, candidate: Specimen, altered: bool) -> bool:
        test = self._test(candidate)
        if test is None:
            return False
        data = test.read()
        key = hashlib.sha256(data.model.data + fingerprint.of_inputs(data.inputs).encode()).digest()
        if key in self._rejected:
            return False
        self._rejected.add(key)
        if altered and not self._is_valid(candidate):
            return False
        self.attempts += 1
        run = self._failing(test)
        if run and (not altered or self._is_as_wrong(run)):
            self.findings.append(Finding(candidate, run, altered))
        self._progress(self)
        return self.best.specimen is candidate

    def _failing(self, test: Test) -> Run | None:
        engine, good, target = self._engine, self._good, self.suspect.target
        run = engine.run(test, target)
        if good and not self._must_refuse and (not self._oracle_is_right or run.unchecked):
            if (judged := judged_by(good, run, engine, wholly=not self._oracle_is_right)) is None:
                return None
            test, run = judged, engine.run(judged, target)
        if not self.fails_alike(run):
            return None
        if good and not (control := engine.run(test, good)).right and not control.unchecked:
            return None
        return run

    def _is_as_wrong(self, run: Run) -> bool:
        """A crop can leave only values that are barely wrong, which show the failure poorly."""
        before = next(finding for finding in reversed(self.findings) if not finding.altered).run
        faded = (run.max_error or 0) < (before.max_error or 0) * _LEAST_SHARE_OF_ERROR
        return not (faded and run.seen.kinds == {Kind.VALUES})

    def _test(self, specimen: Specimen) -> Test | None:
        try:
            data = TestData(onnx_artifact(specimen.model), specimen.inputs)
        except (EncodeError, ValueError):  # over protobuf's 2 GB
            return None
        data = _in_company(data, self.suspect.data)
        # With no right answer to be had, only failures that need none are looked for.
        unchecked = self.suspect.failure.outcome != Outcome.WRONG and not self._good and not self._must_refuse
        return replace(
            self.suspect.test.with_data(data), case=self._case, checking=Checking.NONE if unchecked else Checking.ALL
        )

    def _is_valid(self, candidate: Specimen) -> bool:
        """An invalid model is rightly refused, maybe in the very words of the bug, and has no right answer."""
        best = self.best.specimen
        if not candidate.is_well_formed and best.is_well_formed:
            return False
        if (before := self._ask_oracle(best)) is None:
            return self._good is not None  # which will have to run it
        return (after := self._ask_oracle(candidate)) is not None and _empty(after) <= _empty(before)

    def _oracle_outputs(self, specimen: Specimen) -> Tensors | None:
        return oracle_outputs(self._engine, self._for_oracle(specimen))

    def _for_oracle(self, specimen: Specimen) -> Test:
        if specimen is self.findings[0].specimen:  # which may be too large to hold as one message
            return self.suspect.test
        return self.suspect.test.with_data(TestData(onnx_artifact(specimen.model), specimen.inputs))

    def _agrees_with_oracle(self) -> bool:
        """Where a case's own answer contradicts the oracle, the oracle cannot judge the parts."""
        faults = (against_oracle(self.suspect) if self.suspect.data.golden else None) or ()
        if faults and self.suspect.failure.outcome == Outcome.WRONG and not self._good:
            raise BadInput(
                f"The outputs given for {self.suspect.test.id} differ from the oracle's in {faults[0].output}, so "
                "nothing can judge its parts. Mend or delete them, or name a runtime that gives them with --good."
            )
        return not faults


def _in_company(part: TestData, whole: TestData) -> TestData:
    """With the other runs of its session. Each has its own values for the inputs that the cuts have left alone."""
    intact = [name for name, x in part.inputs.items() if name in whole.inputs and same_bits(x, whole.inputs[name])]
    before, after = (
        tuple(part.inputs | {name: inputs[name] for name in intact if name in inputs} for inputs in runs)
        for runs in (whole.before, whole.after)
    )
    return replace(part, before=before, after=after)


def _empty(tensors: Tensors) -> set[str]:
    return {name for name, value in tensors.items() if isinstance(value, np.ndarray) and not value.size}
