"""The one path from a case and a target to a result."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, groupby, islice, pairwise
from typing import Self

from opgold.devices.base import Notify
from opgold.engine.attempt import Attempt
from opgold.engine.budgets import apply_budgets
from opgold.engine.prepared import PreparedCache
from opgold.engine.results import Result
from opgold.engine.stations import Stations
from opgold.engine.subjects import Subject
from opgold.errors import OpgoldError
from opgold.golden.store import GoldenStore
from opgold.suite.known import Known, Listed
from opgold.suite.outcomes import Outcome, Verdict
from opgold.suite.target import Setting, Target
from opgold.suite.verdicts import fixed_in, judge
from opgold.worker.job import Report

DEFAULT_TIMEOUT = 120.0


def hold_against(result: Result, right: bool, known: list[Known], setting: Setting) -> str:
    """Set the verdict from the known failures that apply, and return the advice for it."""
    conclusions = {entry["conclusion"] for entry in result.timing}
    if result.outcome == Outcome.OK and conclusions - {"measured"} != {"within"}:
        # That it is no longer slow cannot be said without a clear measurement.
        if "inconclusive" in conclusions and any(entry.outcome == Outcome.SLOW for entry in known):
            result.verdict, result.message = Verdict.SKIPPED, "It is known to be slow, but timing was inconclusive."
            return ""
        known = [entry for entry in known if entry.outcome != Outcome.SLOW]
    result.observed &= all(entry.observed for entry in known)
    known = [entry for entry in known if not (right and isinstance(entry, Listed) and entry.sometimes)]
    result.verdict, advice = judge(result.seen, right, known, setting)
    if result.verdict == Verdict.KNOWN:
        causes = [entry.why for entry in known if isinstance(entry, Listed) and entry.matches(result.seen)]
        result.notes += [cause for cause in causes if cause and cause not in result.notes]
    return advice


class Engine:
    """Not for use by two threads, but engines can share their `prepared` cases."""

    def __init__(
        self,
        *,
        timeout: float = DEFAULT_TIMEOUT,
        update_golden: bool = False,
        record_budgets: bool = False,
        sweeping: bool = False,
        notify: Notify = lambda _: None,
        prepared: PreparedCache | None = None,
    ) -> None:
        self.timeout, self.update_golden, self.record_budgets = timeout, update_golden, record_budgets
        self.sweeping = sweeping
        self.stations = Stations(notify)
        self.prepared = prepared or PreparedCache(update=update_golden)
        self._ahead: Attempt | None = None
        self._stores: set[GoldenStore] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._ahead = None
        self.stations.close()
        for store in self._stores:
            store.flush()

    def run(self, subject: Subject, target: Target, upcoming: Subject | None = None) -> Result:
        """If the case that comes next on this target is named, the host prepares it while the runtime works."""
        return self._finish(self._attempts([subject], target, upcoming)[0])

    def run_many(self, pairs: Iterable[tuple[Subject, Target]]) -> Iterator[Result]:
        """Results in the order given. Neighbours on one target reach a device in one batch."""
        for target, group in groupby(pairs, key=lambda pair: pair[1]):
            subjects, size = (subject for subject, _ in group), self.batch_size(target)
            if size == 1:
                for subject, upcoming in pairwise(chain(subjects, [None])):
                    assert subject
                    yield self.run(subject, target, upcoming)
            while batch := list(islice(subjects, size)):
                yield from map(self._finish, self._attempts(batch, target))

    def attempt(self, subject: Subject, target: Target) -> Attempt:
        """Run, compare and place, but neither time nor judge. The attempt keeps its job, for timing."""
        return self._with_further_data(self._attempts([subject], target)[0])

    def batch_size(self, target: Target) -> int:
        try:
            return self.stations.get(target).executor.batch_size
        except OpgoldError:
            return 1

    def conclude(self, attempt: Attempt) -> Result:
        """Give the verdict."""
        result, subject = attempt.result, attempt.subject
        if subject.store:
            self._stores.add(subject.store)
        with attempt.stage(result.stage):
            if result.outcome in (Outcome.ERROR, Outcome.UNAVAILABLE):
                pass
            elif result.predates and (self.sweeping or (subject.suite and attempt.target.runtime.version)):
                # Only a release that was asked for by number is excused. On the installed one, the case is at fault.
                result.verdict = Verdict.SKIPPED
            else:
                self._hold_against_known(attempt)
        if result.outcome in (Outcome.ERROR, Outcome.UNAVAILABLE):
            result.verdict = Verdict.ERROR if result.outcome == Outcome.ERROR else Verdict.SKIPPED
        if subject.claim:
            setting = attempt.station.setting if hasattr(attempt, "station") else None
            result.claim = subject.claim(result.case.partition("::")[2], result.runtime, setting)
        attempt.keep_log()
        return result

    def _hold_against_known(self, attempt: Attempt) -> None:
        result, setting = attempt.result, attempt.station.setting
        known = [entry for entry in attempt.subject.case.known if entry.applies(setting)]
        advice = hold_against(result, attempt.right, known, setting)
        result.fixed_in = fixed_in(attempt.subject.case.known, setting) if result.verdict == Verdict.PASS else None
        result.advice = advice if attempt.subject.suite else ""

    def _finish(self, attempt: Attempt) -> Result:
        attempt = self._with_further_data(attempt)
        if not attempt.ended and attempt.subject.case.budgets:
            with attempt.stage("time"):
                apply_budgets(attempt)
        return self.conclude(attempt)

    def _begun(self, subject: Subject, target: Target) -> Attempt:
        if self._ahead and (self._ahead.subject, self._ahead.target) == (subject, target):
            attempt, self._ahead = self._ahead, None
        else:
            attempt = Attempt(self, subject, target)
            attempt.begin()
        return attempt

    def _attempts(self, subjects: list[Subject], target: Target, upcoming: Subject | None = None) -> list[Attempt]:
        attempts = [self._begun(subject, target) for subject in subjects]
        # A case that needs the runtime again, to be timed or for more data, has it to itself.
        ahead = None
        if upcoming and not (subjects[-1].case.budgets or subjects[-1].further):
            ahead = self._ahead = self._begun(upcoming, target)
        waiting = [attempt for attempt in attempts if attempt.job]
        reports: list[Report] = []
        stream: Iterator[Report] | None = None
        # The whole batch is read before any is judged, since judging may need the executor again.
        for index, attempt in enumerate(waiting):
            with attempt.stage("run"):
                if stream is None:
                    jobs = [each.job for each in waiting[index:] if each.job]
                    stream = iter(self.stations.get(target).executor.run(jobs))
                reports.append(next(stream))
            if attempt.ended:
                stream = None
        if stream is not None:
            with waiting[-1].stage("run"):
                next(stream, None)  # lets the executor tidy up after its last report
        if ahead and ahead.job:
            with suppress(OpgoldError):  # it meets the same failure when its turn comes
                ahead.station.executor.start(ahead.job)
        for attempt, report in zip([each for each in waiting if not each.ended], reports, strict=False):
            attempt.receive(report)
        return attempts

    def _with_further_data(self, attempt: Attempt) -> Attempt:
        """The first data set that is not right speaks for the case."""
        for subject in attempt.subject.further:
            if attempt.ended:
                break
            if (other := self._attempts([subject], attempt.target)[0]).ended:
                attempt = other
        if attempt.ended and (data_set := attempt.subject.case.tags.get("data_set")) and not attempt.subject.suite:
            attempt.result.message = f"{data_set}: {attempt.result.message}"
        return attempt
