"""The engine: the one path from a test and a target to a result."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Self

from opgold.devices.base import Notify
from opgold.engine import goldens
from opgold.engine.cache import Cache
from opgold.engine.connections import Connection, Connections
from opgold.engine.execute import execute, prepare
from opgold.engine.expectations import ExpectationsFile
from opgold.engine.harness import DEFAULT_TIMEOUT, Harness
from opgold.engine.judge import Expected, judge
from opgold.engine.oracle import Oracle
from opgold.engine.results import Result
from opgold.engine.run import Run, Runs
from opgold.engine.schedule import Pair, Schedule
from opgold.sources.tests import Test
from opgold.suite.outcomes import Outcome
from opgold.suite.target import Target


class Engine:
    """Not for use by two threads. Give each its own `branch`."""

    def __init__(
        self,
        *,
        timeout: float = DEFAULT_TIMEOUT,
        expectations: ExpectationsFile | None = None,
        update_golden: bool = False,
        record_budgets: bool = False,
        notify: Notify = lambda _: None,
        trunk: "Engine | None" = None,
    ) -> None:
        self.expectations, self.notify, self._trunk = expectations, notify, trunk
        cache, oracle = (trunk.harness.cache, trunk.harness.oracle) if trunk else (Cache(), Oracle())
        schedule = Schedule(lambda test, target: prepare(test, target, self.harness))
        self.harness: Harness = Harness(
            Connections(notify), schedule, cache, oracle, timeout, update_golden, record_budgets
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def branch(self) -> "Engine":
        """Another engine with its own workers, which shares this one's goldens and oracle."""
        return Engine(timeout=self.harness.timeout, expectations=self.expectations, notify=self.notify, trunk=self)

    def plan(self, pairs: Iterable[Pair]) -> None:
        self.harness.schedule.plan(pairs)

    def result(self, test: Test, target: Target) -> Result:
        return self.judge(self.run(test, target))

    def results(self, pairs: list[Pair]) -> Iterator[Result]:
        self.plan(pairs)
        return (self.result(*pair) for pair in pairs)

    def runs_of_tiny(self, tests: list[Test], target: Target) -> list[Run]:
        """For ONNX models that take a millisecond each. The oracle, then the runtime, gets them all in a row."""
        goldens.ask_ahead(tests, self.harness)
        self.harness.schedule.plan(((test, target) for test in tests), len(tests))
        return [self.run(test, target) for test in tests]

    def run(self, test: Test, target: Target) -> Run:
        """It may take several sessions. A skip or a known failure in one must not hide what the next would show."""
        try:
            whole = last = execute(test, target, self.harness)
            while last.rest and _is_excused(last):
                last = execute(last.rest, target, self.harness)
                whole = _joined(whole, last, many_data_sets=bool(test.further))
            return whole
        finally:
            self.harness.schedule.done(test, target)

    def judge(self, run: Run, expected: Expected | None = None) -> Result:
        """`expected` takes the place of what the suite expects. The expectations file overrules either."""
        expected = expected or by_suite(run)
        return judge(run, self.expectations.merged(run, expected) if self.expectations else expected)

    def forget(self) -> None:
        """Drop the models, inputs and goldens that earlier tests left in the cache, and what could not be had."""
        self.harness.schedule.close()
        self.harness.cache.clear()
        self.harness.connections.forget_failures()

    def connect(self, target: Target) -> Connection:
        """Its executor is idle, and can be used directly."""
        self.harness.schedule.settle()
        return self.harness.connections.get(target)

    def interrupt(self) -> None:
        """From another thread, cut short what is running."""
        self.harness.connections.interrupt()
        self.harness.oracle.interrupt()

    def disconnect(self) -> None:
        """End every runtime's worker. The next test starts a new one."""
        self.harness.schedule.abandon()
        self.harness.connections.close()

    def close(self) -> None:
        self.disconnect()
        if not self._trunk:
            self.harness.oracle.close()
        self.save_goldens()

    def save_goldens(self) -> None:
        while self.harness.updated:
            self.harness.updated.pop().flush()


def _is_excused(run: Run) -> bool:
    return _is_blameless(run) or any(entry.matches(run.seen) for entry in by_suite(run).known)


def _is_blameless(run: Run) -> bool:
    return run.seen.outcome in (Outcome.OK, Outcome.UNAVAILABLE)


def _joined(earlier: Run, later: Run, *, many_data_sets: bool) -> Run:
    """The worse of two sessions speaks for both. Of data sets, which may be large, only the unchecked are kept."""
    worse = min(earlier, later, key=lambda run: (_is_excused(run), _is_blameless(run), run.ok, not run.unchecked))
    return replace(
        worse,
        runs=Runs(earlier.runs.made + later.runs.made, earlier.runs.failed + later.runs.failed),
        passes=min(earlier.passes, later.passes),
        parts=(*earlier.parts, *(part for part in later.parts if part.unchecked or not many_data_sets)),
    )


def by_suite(run: Run) -> Expected:
    """Only a release that was asked for by number may predate the opset. On the installed one, the case is at fault."""
    expected = Expected(may_predate=run.test.may_skip and run.target.runtime.version is not None)
    if run.connection is None:
        return expected
    return replace(expected, known=tuple(entry for entry in run.test.case.known if entry.applies(run.setting)))
