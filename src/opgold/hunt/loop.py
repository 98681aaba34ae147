"""The hunt itself: run each model, reduce a failure that no earlier cause accounts for, and write up what is new."""

import math
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from itertools import islice
from pathlib import Path

from opgold.engine.run import Run
from opgold.errors import DeviceLost, OpgoldError
from opgold.formats import find_format
from opgold.formats.onnx.graphs import onnx_artifact
from opgold.formats.onnx.writing import write_model
from opgold.hunt.causes import Cause, Symptom, specimen_of
from opgold.hunt.excuses import says_nothing
from opgold.hunt.generator import Sample
from opgold.hunt.inquiry import Inquiry
from opgold.hunt.ledger import UNEXAMINED, Fate, Ledger
from opgold.hunt.tracker import Tracker
from opgold.sources.tests import Test
from opgold.suite.failure import gist, wording
from opgold.suite.outcomes import Outcome
from opgold.triage.alarm import alarm
from opgold.triage.blame import Blame
from opgold.triage.folders import write_test_data
from opgold.triage.repro.bundle import write_bundle
from opgold.triage.suspect import NotReproduced, Suspect, whole_answer

_LARGEST_BATCH = 64  # models run in a row, before any is looked into
_SECONDS_A_BATCH = 3.0  # a slow target gets smaller ones, so that it shows progress and ends in time
# Beyond its seconds, for the last failures and all write-ups: this share of them, and these few more.
_SPARE_SHARE, _SPARE_SECONDS = 0.25, 15.0
_CUT_SHORT = "The write-up was cut short. `opgold repro` makes it from this folder."
_UNSTEADY = "It did not fail in the same way again, so it is not reduced. Try `opgold check --repeat` on this folder."


class _TimeIsUp(BaseException):
    """It passes the engine, and a reduction's own limit."""


class Hunt:
    def __init__(
        self,
        inquiry: Inquiry,
        ledger: Ledger,
        out: Path,
        announce: Callable[[Cause], None] = lambda _: None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._inquiry, self._ledger, self._out = inquiry, ledger, out
        self._engine, self._target, self._tracker = inquiry.engine, inquiry.target, Tracker(inquiry)
        self._announce, self._clock, self._began = announce, clock, clock()
        self._end = math.inf  # by the clock
        self._forms: list[tuple[Cause, Cause]] = []  # each reduced failure, with the cause that it was counted under
        self.write_ups: list[float] = []  # the seconds that each took

    @property
    def seconds(self) -> float:
        """Spent on the search. Writing up does not count, or a hunt that found much would look at little."""
        return self._clock() - self._began - sum(self.write_ups)

    def search(self, samples: Iterable[Sample], seconds: float) -> Iterator[None]:
        """It yields whenever there is progress to show. However it ends, the ledger is on disk."""
        tests = (self._inquiry.test(each.name, onnx_artifact(each.model), each.inputs) for each in samples)
        size = least = self._engine.connect(self._target).executor.batch_size  # a device is slow to launch
        self._end = self._began + seconds * (1 + _SPARE_SHARE) + _SPARE_SECONDS
        runs: list[Run] = []  # not yet counted
        try:
            while self.seconds < seconds and self._clock() < self._end and (batch := list(islice(tests, size))):
                began, runs = time.monotonic(), self._runs(batch)
                quick = time.monotonic() - began < _SECONDS_A_BATCH
                size = max(least, min(size * 2, _LARGEST_BATCH) if quick else size // 2)
                while runs:
                    if not runs[0].ok:  # on a device, one failure can take minutes
                        yield
                    self._ledger.count(*self._fate(runs[0]))
                    del runs[0]
                if self._clock() < self._end:  # or it would start a worker for nothing
                    self._engine.connect(self._target)  # raises if the device is lost
                yield
        finally:
            self._close(runs)

    def _close(self, left: list[Run]) -> None:
        """Ctrl-C or a lost device may leave failures. They are counted first, so that no merge takes this for green."""
        shown = {each.first for each in self._ledger.causes}
        fates = [
            says_nothing(run) or ((Fate.FAILED, "") if run.test.id in shown else (Fate.UNEXAMINED, run.test.id))
            for run in left
        ]
        for fate, reason in fates:
            self._ledger.count(fate, reason)
        self._ledger.save(self._out)
        for run, (fate, _) in zip(left, fates, strict=True):
            if fate == Fate.UNEXAMINED:
                self._keep(run, self._out / UNEXAMINED / run.test.id)

    def _runs(self, batch: list[Test]) -> list[Run]:
        self._engine.forget()
        return self._engine.runs_of_tiny(batch, self._target)

    def _fate(self, run: Run) -> tuple[Fate, str]:
        if plain := says_nothing(run):
            return plain
        try:
            with self._in_time():
                if excuse := self._inquiry.excuse(run):
                    return excuse
                found = self._earlier(run) or self._examined(run)
            if isinstance(found, Cause):
                found.models += 1
            else:
                self._record(*found)
        except _TimeIsUp:
            self._engine.disconnect()  # its worker may be in the middle of a job
            self._keep(run, self._out / UNEXAMINED / run.test.id)
            return Fate.UNEXAMINED, run.test.id
        except DeviceLost:
            raise
        except OpgoldError as error:
            if isinstance(error.__cause__, OSError):  # the folder cannot be written
                raise
            return Fate.ERROR, wording(str(error))
        return Fate.FAILED, ""

    def _in_time(self) -> AbstractContextManager[None]:
        return alarm(self._end - self._clock(), _TimeIsUp)

    def _earlier(self, run: Run) -> Cause | None:
        """The cause that accounts for this failure, which then need not be reduced."""
        symptom = Symptom.of(run)
        for form, cause in self._forms:
            holds = form.symptom.may_show_in(symptom, by_pass=bool(form.passes))
            if cause.tracked and form.is_a_kernels:
                holds = holds and form.symptom.operators <= symptom.operators
            if holds and self._inquiry.is_cured_alike(form, run.test):
                return cause
        return None

    def _examined(self, run: Run) -> tuple[Cause, Suspect, Blame | None]:
        try:
            suspect, symptom = self._inquiry.form_of(run)
            blamed, steady = self._inquiry.blame(suspect), True
        except NotReproduced:  # which is no reason to pass it over: a read of stale memory fails like this
            suspect, symptom, blamed, steady = Suspect(self._engine, run, None, 1), Symptom.of(run), None, False
        witness = self._inquiry.witness(suspect.test)
        passes, right_on = blamed.cures[0] if blamed and blamed.cures else (), witness.where if witness else ""
        form = Cause(symptom, passes, *_told(suspect), run.test.id, right_on, steady=steady)
        form.tracked = self._tracker.of(form, suspect.run)
        if not (form.tracked or self._ledger.cause_like(form)):
            form.resembles = self._tracker.nearest(form)
        return form, suspect, blamed

    def _record(self, form: Cause, suspect: Suspect, blamed: Blame | None) -> None:
        known = self._ledger.cause_like(form)
        self._forms += [(form, known or form)] * form.steady
        if known:
            known.models += 1
        elif form.tracked:
            self._ledger.causes.append(form)
        else:
            self._write_up(form, suspect, blamed)

    def _write_up(self, cause: Cause, suspect: Suspect, blamed: Blame | None) -> None:
        began = self._clock()
        # The model first: it is what Ctrl-C must not lose.
        cause.folder, cause.notes = self._ledger.folder_for(cause), [_CUT_SHORT if cause.steady else _UNSTEADY]
        folder = self._out / cause.folder
        self._keep(suspect.run, folder)
        self._ledger.causes.append(cause)
        self._ledger.save(self._out)
        self._announce(cause)
        try:
            if cause.steady:
                with self._in_time():
                    suspect = self._inquiry.cropped(suspect, cause)
                cause.operators, cause.message = _told(suspect)
                self._keep(suspect.run, folder)
                with self._in_time():
                    cause.notes = write_bundle(suspect, folder, (), None, blamed).shortfalls
        except _TimeIsUp:
            self._engine.disconnect()
            self._keep(suspect.run, folder)  # which may have been half rewritten
        self.write_ups.append(self._clock() - began)

    def _keep(self, run: Run, folder: Path) -> None:
        right, specimen = whole_answer(run, self._engine), specimen_of(run)
        shutil.rmtree(folder / "test_data_set_0", ignore_errors=True)  # a larger model's may have more tensors
        write_model(folder, specimen.model)
        write_test_data(folder, specimen.inputs, right)


def _told(suspect: Suspect) -> tuple[tuple[str, ...], str]:
    """Its operators, and its message on one line."""
    seen = suspect.run.seen
    message = " ".join(seen.message.split())
    operators = find_format("onnx").listing(suspect.data.model).operators
    return operators, gist(message) if seen.outcome == Outcome.REFUSED else message
