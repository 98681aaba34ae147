"""All batching and look-ahead. A test asks for its job's report, and cannot tell that the job was sent early.

On the host, the next test is prepared while the runtime works, and its job runs while this one is compared. A device
is slow to launch, so it gets the jobs of many tests at once.
"""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from opgold.engine.cache import Memo
from opgold.engine.connections import Connection
from opgold.sources.tests import Test
from opgold.suite.target import Target
from opgold.worker.job import Job, Report

Pair = tuple[Test, Target]
# A test's job, and the memo from which the test will get the same job again. It raises if there is no job to send.
Prepare = Callable[[Test, Target], tuple[Job, Memo]]

_UNWATCHED_SHARE = 0.1  # of its time limit: by this much a stage may overrun unnoticed


@dataclass(frozen=True)
class _Batch:
    connection: Connection
    jobs: list[Job]
    reports: Iterator[Report]
    sent: float

    def may_have_overrun(self, watched_from: float) -> bool:
        """An executor's clock starts only when it is asked for the report, so the first job has had a head start."""
        limit = self.jobs[0].timeout
        return watched_from - self.sent > _UNWATCHED_SHARE * limit and time.monotonic() - self.sent > limit


class Schedule:
    def __init__(self, prepare: Prepare) -> None:
        self._prepare = prepare
        self._planned: dict[Target, dict[Test, Test | None]] = {}  # each with the test that directly follows it
        self._early: dict[Pair, Memo] = {}  # held, so that the cache keeps them until their turn
        self._running: _Batch | None = None
        self._least_batch = 1
        self._reports: dict[tuple[Connection, Job], Report | Exception] = {}

    def plan(self, pairs: Iterable[Pair], least_batch: int = 1) -> None:
        """Say which tests will be run, and in what order. Running others, or fewer, only costs time.

        `least_batch` is for tiny models, on which taking turns with the worker costs more than the work.
        """
        self.close()
        self._least_batch = least_batch
        follower: Pair | None = None
        steps = []
        for test, target in reversed(list(pairs)):
            steps.append((test, target, follower[0] if follower and follower[1] == target else None))
            follower = test, target
        for test, target, following in reversed(steps):
            self._planned.setdefault(target, {})[test] = following

    def report(self, connection: Connection, job: Job, turn: Pair | None = None) -> Report:
        """Run a job. If it is the one that a planned test is about, its `turn` has come."""
        test, target = turn or (None, connection.target)
        planned = self._planned.get(target, {}) if test else {}
        following = planned.pop(test, None) if test else None
        size = max(connection.executor.batch_size, self._least_batch)
        if not self._was_sent(connection, job):
            waiting = (each for each in planned if (each, target) not in self._early)
            self._send(connection, [job, *self._jobs(list(islice(waiting, size - 1)), target)])
        # A test that needs the runtime again, to be timed or for more data, has it to itself.
        overlaps = test and size == 1 and not (test.case.budgets or test.further)
        ahead = self._jobs([following], target) if following and overlaps else []
        self.settle()
        if (connection, job) not in self._reports:  # what came of it was dropped, so run it with nothing alongside
            self._send(connection, [job])
            self.settle(watched=True)
        report = self._reports.pop((connection, job))
        if isinstance(report, Exception):
            raise report
        if ahead:
            self._send(connection, ahead)
        return report

    def done(self, test: Test, target: Target) -> None:
        self._planned.get(target, {}).pop(test, None)
        self._early.pop((test, target), None)

    def settle(self, *, watched: bool = False) -> None:
        """Wait for the jobs that were sent. Whoever uses an executor directly must call this first."""
        batch, self._running = self._running, None
        if batch is None:
            return
        waiting = [(batch.connection, job) for job in reversed(batch.jobs)]
        since = batch.sent if watched else time.monotonic()
        try:
            for index, report in enumerate(batch.reports):
                key = waiting.pop()
                # A crash is kept, since it may not come again.
                if index or not batch.may_have_overrun(since) or report.status in ("timeout", "crash"):
                    self._reports[key] = report
        except Exception as error:  # it belongs to one job; those after it are sent again in their turn
            self._reports[waiting[-1] if waiting else (batch.connection, batch.jobs[-1])] = error

    def close(self) -> None:
        self.settle()
        self._planned, self._early, self._reports = {}, {}, {}

    def abandon(self) -> None:
        """Forget what was sent, for when its executor is about to be closed."""
        self._running = None
        self.close()

    def _was_sent(self, connection: Connection, job: Job) -> bool:
        batch = self._running
        return (connection, job) in self._reports or bool(
            batch and batch.connection is connection and job in batch.jobs
        )

    def _jobs(self, tests: list[Test], target: Target) -> list[Job]:
        jobs = []
        for test in tests:
            with suppress(Exception):  # it meets the same failure when its turn comes
                job, self._early[test, target] = self._prepare(test, target)
                jobs.append(job)
        return jobs

    def _send(self, connection: Connection, jobs: list[Job]) -> None:
        self.settle()
        try:
            self._running = _Batch(connection, jobs, connection.executor.run(jobs), time.monotonic())
        except Exception as error:
            self._reports[connection, jobs[0]] = error
