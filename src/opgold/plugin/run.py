"""One pytest run that has suites in it: its engine, its results and its closing summary."""

import math
import sys
from collections.abc import Generator
from contextlib import nullcontext
from typing import Any

import pytest

from opgold import summary
from opgold.api import Session
from opgold.engine.expectations import ExpectationsFile
from opgold.engine.harness import DEFAULT_TIMEOUT
from opgold.engine.selection import Selection
from opgold.errors import OpgoldError
from opgold.files import shown
from opgold.plugin import checks
from opgold.plugin.items import RESULT, PlainItem, SuiteModule, case_of, orphan_items
from opgold.plugin.options import any_given
from opgold.plugin.recording import Recording
from opgold.sources.user_models import UserOptions


class PytestRun:
    def __init__(self, config: pytest.Config) -> None:
        self.config, option = config, config.option
        if option.opgold_timeout is not None and not 0 < option.opgold_timeout < math.inf:
            raise pytest.UsageError("--opgold-timeout must be above zero.")
        try:
            self.selection = Selection(
                option.opgold_device or (), option.opgold_runtime or (), option.opgold_issue or ()
            )
            self.options = UserOptions(repeat=option.opgold_repeat, threads=option.opgold_threads)
            file = option.opgold_expectations and config.invocation_params.dir / option.opgold_expectations
            self.expectations = ExpectationsFile(file, update=option.opgold_update_expectations, prefix="--opgold-")
        except OpgoldError as error:
            raise pytest.UsageError(str(error)) from None
        session = Session(
            expectations=self.expectations,
            timeout=option.opgold_timeout or DEFAULT_TIMEOUT,
            update_golden=option.opgold_update_golden,
            record_budgets=option.opgold_record_budgets,
            notify=self._notify,
        )
        config.add_cleanup(session.close)
        self.engine, self.recording = session.engine, Recording(config)
        self.is_xdist_worker = hasattr(config, "workerinput")
        self._planned: int | None = None  # the xdist controller learns it from the records
        self._about_expectations: list[str] = []

    def start(self) -> None:
        """Stop before any case if something that was asked for cannot be had."""
        if self.is_xdist_worker or self._only_listing:
            return
        try:
            self.selection.reach(self.engine)
            if self.config.option.opgold_results:
                self.recording.claim_file()
        except OpgoldError as error:
            raise pytest.UsageError(str(error)) from None
        if self.config.getoption("dist", "no") != "no":
            self.engine.close()

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, session: pytest.Session, items: list[pytest.Item]) -> None:
        items += orphan_items(session, items)
        unwanted = {item for item in items if not self._wanted(item)}
        if unwanted:
            self.config.hook.pytest_deselected(items=[item for item in items if item in unwanted])
            items[:] = [item for item in items if item not in unwanted]

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._planned = sum(bool(case_of(item) or checks.check_of(item)) for item in session.items)
        if not self.is_xdist_worker:  # which does not know what cases it will be given
            marks = ("skip", "skipif", "xfail")
            sure = [item for item in session.items if not any(map(item.get_closest_marker, marks))]
            self.engine.plan(pair for item in sure if (pair := case_of(item)))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self) -> None:
        """No usage error can come now, so earlier results may go."""
        wanted = self._planned or self.recording.file or self.recording.faults
        if wanted and not (self.is_xdist_worker or self._only_listing):
            self.recording.begin(self._planned)

    @pytest.hookimpl(wrapper=True)
    def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> Generator[None, object, object]:
        return (yield from checks.call(pyfuncitem))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        pair, result = case_of(item) or checks.check_of(item), None
        if report.when == "call" or (report.when == "setup" and not report.passed):
            result = item.stash.get(RESULT, None) or (pair and checks.never_ran(self.engine, *pair, report))
            if result:
                vars(report)["opgold_record"] = self.recording.record_of(result) | {"planned": self._planned}
                properties = {"issue": result.issue, "outcome": result.outcome, "verdict": result.verdict}
                properties |= {"runtime": result.runtime, "version": result.version, "device": result.device}
                item.user_properties += [(name, str(value)) for name, value in properties.items() if value]
                item.stash[RESULT] = None  # outputs can be large
                if not result.verdict.green and not report.failed:  # an xfail mark must not hide it
                    vars(report).pop("wasxfail", None)
                    report.outcome, report.longrepr = "failed", summary.explain(result)
        of_a_suite = pair or isinstance(item, PlainItem) or item.getparent(SuiteModule)
        if report.failed and of_a_suite and not (result and not result.verdict.green):  # so no record shows it
            vars(report)["opgold_fault"] = f"{report.nodeid} failed."
        return report

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        results, faults, status = self.recording.results, self.recording.faults, session.exitstatus
        try:
            self.engine.save_goldens()
        except OpgoldError as error:
            faults.append(f"The goldens were not all stored. {error}")
        if self.is_xdist_worker:
            vars(self.config)["workeroutput"]["opgold_faults"] = faults
        if self.is_xdist_worker or self._only_listing or status == pytest.ExitCode.USAGE_ERROR:
            return
        self._about_expectations = self.expectations.without_file(results)
        try:
            self._about_expectations += self.expectations.save(results)
        except OpgoldError as error:
            faults.append(f"The expectations were not updated. {error}")
        if status == pytest.ExitCode.NO_TESTS_COLLECTED:
            faults.append("No case is selected. Check the paths, and the issue, runtime and device if given.")
        elif status not in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED):
            faults.append("The run was interrupted.")
        elif results or any_given(self.config):
            faults += self.selection.idle(results)
        self.recording.close()
        if faults and status == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        results, file = self.recording.results, self.recording.file
        moves = {result.case: moved for result in results if (moved := result.details.get("golden_moved"))}
        written = [summary.printable(f"{case}: {moved}") for case, moved in sorted(moves.items())]
        sections = {
            "opgold: tables": summary.tables(results),
            "opgold: timing": summary.timing_lines(results),
            "opgold: goldens written": written,
            "opgold: upstream issues": summary.by_issue(results),
            "opgold: expectations": self._about_expectations,
        }
        for title, lines in sections.items():
            if lines:
                terminalreporter.section(title)
                for line in lines:
                    terminalreporter.line(line)
        if file and results:
            terminalreporter.line(f"{summary.tally(results)}. Results: {shown(file.path)}")
        for fault in self.recording.faults:
            terminalreporter.line(f"opgold: {fault}", red=True, bold=True)

    @property
    def _only_listing(self) -> bool:
        return any(self.config.getoption(name, False) for name in ("collectonly", "showfixtures", "setuponly"))

    def _wanted(self, item: pytest.Item) -> bool:
        if checks.has_no_target(item):
            return False
        if pair := case_of(item) or checks.check_of(item):
            return self.selection.wants_issue(pair[0].issue)
        module = item.getparent(SuiteModule)
        return self.selection.wants_issue(module.file.suite.issue if module else None)

    def _notify(self, message: str) -> None:
        capture = self.config.pluginmanager.get_plugin("capturemanager")
        with capture.global_and_fixture_disabled() if capture else nullcontext():
            print(f"opgold: {message}", file=sys.stderr, flush=True)
