"""Decides whether a smaller model still has the same failure, and remembers each one that did."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from google.protobuf.message import EncodeError

from opgold.engine.attempt import Attempt
from opgold.engine.results import Result
from opgold.engine.subjects import Material, Subject
from opgold.errors import BadInput
from opgold.formats import fingerprint
from opgold.formats.onnx.graphs import onnx_artifact, read_onnx
from opgold.golden.reference import Arithmetic
from opgold.suite.case import Refusal
from opgold.suite.outcomes import Outcome
from opgold.suite.placement import Placement
from opgold.triage.failure import IN_VALUE, Failure, mismatch_kinds
from opgold.triage.reduce.placement import Misplacement
from opgold.triage.reduce.specimen import Specimen
from opgold.triage.suspect import Suspect, judged_by, oracle_outputs, whole_answer, with_material
from opgold.worker.job import Tensors

_LEAST_SHARE_OF_ERROR = 0.25


@dataclass(frozen=True)
class Finding:
    specimen: Specimen
    attempt: Attempt  # in which it failed
    altered: bool = False


class Trial:
    def __init__(self, suspect: Suspect, progress: Callable[["Trial"], None]) -> None:
        self.suspect, self._progress = suspect, progress
        self.attempts = 0
        self.own_errors: list[str] = []
        self._engine, self._good = suspect.engine, suspect.good
        self._rejected: set[bytes] = set()
        material, case = suspect.material, suspect.subject.case
        if material.model.format != "onnx":
            raise BadInput(f"reduce cuts ONNX graphs, and this is {material.model.format}. Give the ONNX behind it.")
        self.findings = [Finding(Specimen(read_onnx(material.model), material.inputs), suspect.attempt)]
        self._must_refuse = isinstance(case.expected, Refusal)
        if self._must_refuse and suspect.failure.outcome == Outcome.WRONG and not self._good:
            raise BadInput("This case must be refused, and any valid part of it is not. Name a runtime with --good.")
        self._ask_oracle = lru_cache(maxsize=2)(self._oracle_outputs)  # of the best, and of a candidate
        self._oracle_is_right = self._agrees_with_oracle()
        self._misplacement = Misplacement.of(suspect.attempt) if suspect.failure.outcome == Outcome.MISPLACED else None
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

    def fails_alike(self, attempt: Attempt) -> bool:
        result = attempt.result
        if result.outcome == Outcome.ERROR and not result.bad_input:
            self._engine.stations.get(attempt.target)  # raises if the device is lost
            self.own_errors.append(result.message)
        if attempt.right or attempt.job is None or Failure.of(result) != self.suspect.failure:
            return False
        return self._misplacement is None or self._misplacement.shows_in(result)

    def outputs_of(self, specimen: Specimen) -> Tensors:
        """Unchecked, and empty if it does not run."""
        subject = self._subject(specimen)
        if subject is None:
            return {}
        return self._engine.attempt(replace(subject, time_only=True), self._good or self.suspect.target).result.outputs

    def right_outputs(self) -> Tensors:
        """Those of the best model, or nothing if they are not known."""
        attempt = self.best.attempt
        return whole_answer(attempt) if self._oracle_is_right or attempt.prepared.material.golden else {}

    def _tried(self, candidate: Specimen, altered: bool) -> bool:
        subject = self._subject(candidate)
        if subject is None:
            return False
        material = subject.material(self._engine)
        key = hashlib.sha256(material.model.data + fingerprint.of_inputs(material.inputs).encode()).digest()
        if key in self._rejected:
            return False
        self._rejected.add(key)
        if altered and not self._is_valid(candidate):
            return False
        self.attempts += 1
        attempt = self._failing(subject)
        if attempt and (not altered or self._is_as_wrong(attempt.result)):
            self.findings.append(Finding(candidate, attempt, altered))
        self._progress(self)
        return self.best.specimen is candidate

    def _failing(self, subject: Subject) -> Attempt | None:
        engine, good, target = self._engine, self._good, self.suspect.target
        attempt = engine.attempt(subject, target)
        if good and not self._must_refuse and (not self._oracle_is_right or attempt.unjudged):
            if (judged := judged_by(good, attempt, wholly=not self._oracle_is_right)) is None:
                return None
            subject, attempt = judged, engine.attempt(judged, target)
        if not self.fails_alike(attempt):
            return None
        if good and not (control := engine.attempt(subject, good)).right and not control.unjudged:
            return None
        return attempt

    def _is_as_wrong(self, result: Result) -> bool:
        """Tolerance follows the golden's scale, so a crop to one value near zero can make mere rounding look wrong."""
        before = next(finding for finding in reversed(self.findings) if not finding.altered).attempt.result
        kinds = mismatch_kinds(result)
        faded = kinds == {IN_VALUE} and (result.max_error or 0) < (before.max_error or 0) * _LEAST_SHARE_OF_ERROR
        return kinds <= mismatch_kinds(before) and not faded

    def _subject(self, specimen: Specimen) -> Subject | None:
        try:
            material = Material(onnx_artifact(specimen.model), specimen.inputs)
        except (EncodeError, ValueError):  # over protobuf's 2 GB
            return None
        # With no right answer to be had, only failures that need none are looked for.
        unchecked = self.suspect.failure.outcome != Outcome.WRONG and not self._good and not self._must_refuse
        return replace(with_material(self.suspect.subject, material), case=self._case, time_only=unchecked)

    def _is_valid(self, candidate: Specimen) -> bool:
        """An invalid model is rightly refused, maybe in the very words of the bug, and has no right answer."""
        best = self.best.specimen
        if not candidate.is_well_formed and best.is_well_formed:
            return False
        if (before := self._ask_oracle(best)) is None:
            return self._good is not None  # which will have to run it
        return (after := self._ask_oracle(candidate)) is not None and _empty(after) <= _empty(before)

    def _oracle_outputs(self, specimen: Specimen) -> Tensors | None:
        whole = specimen is self.findings[0].specimen  # which may be too large to hold as one message
        material = self.suspect.material if whole else Material(onnx_artifact(specimen.model), specimen.inputs)
        return oracle_outputs(self._engine, self.suspect.subject, material)

    def _agrees_with_oracle(self) -> bool:
        """Where a case's own answer contradicts the oracle, the oracle cannot judge the parts."""
        given, prepared = self.suspect.material.golden, self.suspect.attempt.prepared
        if given is None or (own := self._ask_oracle(self.best.specimen)) is None:
            return True
        faults = prepared.reference.examine(own, Arithmetic()).mismatches
        if faults and self.suspect.failure.outcome == Outcome.WRONG and not self._good:
            raise BadInput(
                f"The outputs given for {prepared.subject.id} differ from the oracle's ({faults[0]}), so nothing can "
                "judge its parts. Mend or delete those outputs, or name a runtime that gives them with --good."
            )
        return not faults


def _empty(tensors: Tensors) -> set[str]:
    return {name for name, value in tensors.items() if isinstance(value, np.ndarray) and not value.size}
