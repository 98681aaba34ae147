"""The hunt itself: run each model, reduce a failure that no earlier cause accounts for, and write up what is new."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

from opgold.engine.run import Run
from opgold.errors import DeviceLost, OpgoldError
from opgold.formats import find_format
from opgold.formats.onnx.graphs import onnx_artifact, read_onnx
from opgold.formats.onnx.writing import write_model
from opgold.hunt.causes import Cause
from opgold.hunt.generator import Sample
from opgold.hunt.inquiry import Inquiry, symptom_of
from opgold.hunt.ledger import Fate, Ledger
from opgold.sources.tests import Checking, Test, TestData
from opgold.suite.case import Case
from opgold.suite.failure import gist, wording
from opgold.suite.outcomes import Outcome
from opgold.triage.folders import write_test_data
from opgold.triage.reduce.reducer import reduce
from opgold.triage.repro.bundle import write_bundle
from opgold.triage.suspect import NotReproduced, Suspect, accuse, confirm, whole_answer
from opgold.worker.job import Artifact, Tensors

_LARGEST_BATCH = 64  # models planned at once, so that the engine can look ahead
_SECONDS_A_BATCH = 3.0  # a slow target gets smaller ones, so that it shows progress and ends in time
_RUNS = 2  # in a row, before a failure is believed
_SECONDS_TO_REDUCE = 30.0


@dataclass(frozen=True)
class _Built:
    model: Artifact

    def build(self, inputs: Tensors) -> Artifact:
        return self.model


class Hunt:
    def __init__(
        self,
        inquiry: Inquiry,
        ledger: Ledger,
        out: Path,
        options: Mapping[str, Any],
        announce: Callable[[Cause], None] = lambda _: None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._inquiry, self._ledger, self._out, self._options = inquiry, ledger, out, options
        self._engine, self._target = inquiry.engine, inquiry.target
        self._announce, self._clock, self._began = announce, clock, clock()
        self._forms: list[tuple[Cause, Cause]] = []  # each reduced failure, with the cause that it was counted under
        self.write_ups: list[float] = []  # the seconds that each took

    @property
    def seconds(self) -> float:
        """Spent on the search. Writing up does not count, or a hunt that found much would look at little."""
        return self._clock() - self._began - sum(self.write_ups)

    def search(self, samples: Iterable[Sample], seconds: float) -> Iterator[None]:
        """It yields after each batch. However it ends, the ledger is on disk."""
        tests = map(self._test, samples)
        size = least = self._engine.connect(self._target).executor.batch_size  # a device is slow to launch
        try:
            while self.seconds < seconds and (batch := list(islice(tests, size))):
                began, runs = time.monotonic(), self._runs(batch)
                quick = time.monotonic() - began < _SECONDS_A_BATCH
                size = max(least, min(size * 2, _LARGEST_BATCH) if quick else size // 2)
                for run in runs:
                    self._ledger.count(*self._fate(run))
                self._engine.connect(self._target)  # raises if the device is lost
                yield
        finally:
            self._ledger.save(self._out)

    def _test(self, sample: Sample) -> Test:
        data = TestData(onnx_artifact(sample.model), sample.inputs)
        # Starting threads would take longer than these models do.
        case = Case(sample.name, _Built(data.model), options=self._options, threads=1)
        return Test(sample.name, case, lambda: data, checking=Checking.ALL)

    def _runs(self, batch: list[Test]) -> list[Run]:
        self._engine.forget()
        self._engine.plan((test, self._target) for test in batch)
        return [self._engine.run(test, self._target) for test in batch]

    def _fate(self, run: Run) -> tuple[Fate, str]:
        try:
            return self._inquiry.excuse(run) or self._pursue(run)
        except NotReproduced:
            return Fate.UNSTEADY, f"{run.test.id.split('-', 2)[-1]}: {run.seen.outcome}"
        except DeviceLost:
            raise
        except OpgoldError as error:
            if isinstance(error.__cause__, OSError):  # the folder cannot be written
                raise
            return Fate.ERROR, wording(str(error))

    def _pursue(self, run: Run) -> tuple[Fate, str]:
        inquiry, symptom = self._inquiry, symptom_of(run)
        known = next((cause for form, cause in self._forms if inquiry.is_of(form, run, symptom)), None)
        if known is None:
            suspect = self._reduced(run)
            if excuse := inquiry.excuse(suspect.run):
                return excuse
            form = self._cause(suspect, run.test.id)
            known = next((each for each in self._ledger.causes if each.same_as(form)), None)
            known = known or self._record(form, suspect)
            self._forms.append((form, known))
            if known is form:
                return Fate.FAILED, ""
        known.models += 1
        return Fate.FAILED, ""

    def _reduced(self, run: Run) -> Suspect:
        run = self._inquiry.without_needless_attributes(run)
        suspect = accuse(Suspect(self._engine, run, None, 1))
        # A witness must stay right, which keeps the search from drifting to a model that is invalid.
        witness = self._inquiry.witness(suspect.test)
        reduction = reduce(replace(suspect, good=witness.target if witness else None), _SECONDS_TO_REDUCE, steady=False)
        if reduction.stopped == "Interrupted":
            raise KeyboardInterrupt
        small = replace(reduction.finding.run.test, case=run.test.case, checking=Checking.ALL)
        return confirm(self._engine, small, self._target, self._inquiry.baseline, _RUNS)

    def _cause(self, suspect: Suspect, first: str) -> Cause:
        seen = suspect.run.seen
        operators = find_format("onnx").listing(suspect.data.model).operators
        message = " ".join(seen.message.split())
        message = gist(message) if seen.outcome == Outcome.REFUSED else message
        passes, witness = self._inquiry.guilty_passes(suspect), self._inquiry.witness(suspect.test)
        return Cause(symptom_of(suspect.run), passes, operators, message, first, witness.where if witness else "")

    def _record(self, cause: Cause, suspect: Suspect) -> Cause:
        began = self._clock()
        cause.tracked = self._inquiry.tracker(cause, suspect.run)
        if cause.tracked:
            if earlier := next((each for each in self._ledger.causes if each.tracked == cause.tracked), None):
                return earlier
            self._ledger.causes.append(cause)
            return cause
        cause.folder = self._ledger.folder_for(cause)
        folder = self._out / cause.folder
        # The model first: it is what Ctrl-C must not lose.
        write_model(folder, read_onnx(suspect.data.model))
        write_test_data(folder, suspect.data.inputs, whole_answer(suspect.run, self._engine))
        cause.notes = ["The write-up was cut short. `opgold repro` makes it from this folder."]
        self._ledger.causes.append(cause)
        self._ledger.save(self._out)
        self._announce(cause)
        cause.notes = write_bundle(suspect, folder, (), None).shortfalls
        self.write_ups.append(self._clock() - began)
        return cause
