"""One pytest run that has suites in it: its engine, its results and its closing summary."""

import sys
from collections.abc import Generator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import pytest

from opgold import summary
from opgold.engine.core import DEFAULT_TIMEOUT, Engine
from opgold.engine.own_expectations import OwnExpectations
from opgold.engine.results import Result
from opgold.engine.results_file import ResultsFile, new_run_id
from opgold.engine.selection import Selection
from opgold.engine.suite_files import shown
from opgold.errors import OpgoldError
from opgold.plugin import checks
from opgold.plugin.items import RESULT, CaseRunner, SuiteModule, case_of, orphan_items
from opgold.plugin.options import any_given


class Run:
    def __init__(self, config: pytest.Config) -> None:
        self.config, option = config, config.option
        if option.opgold_timeout is not None and not option.opgold_timeout > 0:
            raise pytest.UsageError("--opgold-timeout must be above zero.")
        try:
            self.selection = Selection(
                option.opgold_device or (), option.opgold_runtime or (), option.opgold_issue or ()
            )
            file = option.opgold_expectations and config.invocation_params.dir / option.opgold_expectations
            self.expectations = OwnExpectations(file, update=option.opgold_update_expectations)
        except OpgoldError as error:
            raise pytest.UsageError(str(error)) from None
        self.engine = Engine(
            timeout=option.opgold_timeout or DEFAULT_TIMEOUT,
            update_golden=option.opgold_update_golden,
            record_budgets=option.opgold_record_budgets,
            notify=self._notify,
        )
        config.add_cleanup(self.engine.close)
        self.is_xdist_worker = hasattr(config, "workerinput")
        # An xdist worker does not know which cases it will be given, so it cannot run ahead.
        self.cases = CaseRunner(self.engine, run_ahead=not self.is_xdist_worker)
        self._results: list[Result] = []
        self._file: ResultsFile | None = None
        self._planned = 0
        self._faults: list[str] = []
        self._about_expectations: list[str] = []

    def start(self) -> None:
        """Stop before any case if something that was asked for cannot be had."""
        if self.is_xdist_worker or self._only_listing:
            return
        try:
            self.selection.reach(self.engine)
            if self.config.option.opgold_results:
                self._open_file()
        except OpgoldError as error:
            raise pytest.UsageError(str(error)) from None
        if self.config.getoption("dist", "no") != "no":
            self.engine.close()

    def take(self, record: dict[str, Any]) -> None:
        self._results.append(Result.from_record({**record, "log": ""}))
        if not self._faults:
            try:
                self._open_file().write(record)
            except OpgoldError as error:
                self._faults.append(f"The results are incomplete. {error}")

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, session: pytest.Session, items: list[pytest.Item]) -> None:
        items += orphan_items(session, items)
        unwanted = {item for item in items if not self._wanted(item)}
        if unwanted:
            self.config.hook.pytest_deselected(items=[item for item in items if item in unwanted])
            items[:] = [item for item in items if item not in unwanted]

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        sure = [item for item in session.items if not any(map(item.get_closest_marker, ("skip", "skipif", "xfail")))]
        self._planned = sum(bool(case_of(item) or checks.check_of(item)) for item in session.items)
        if self._file:
            self._file.begin(self._planned)
        self.cases.queue([pair for item in sure if (pair := case_of(item))])

    @pytest.hookimpl(wrapper=True)
    def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> Generator[None, object, object]:
        return (yield from checks.call(pyfuncitem))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if report.when == "call" or (report.when == "setup" and not report.passed):
            pair = case_of(item) or checks.check_of(item)
            result = item.stash.get(RESULT, None) or (pair and checks.never_ran(self.engine, *pair, report))
            if result:
                vars(report)["opgold_record"] = result.record() | {"planned": self._planned}
                properties = {"issue": result.issue, "outcome": result.outcome, "verdict": result.verdict}
                properties |= {"runtime": result.runtime, "version": result.version, "device": result.device}
                item.user_properties += [(name, str(value)) for name, value in properties.items() if value]
                item.stash[RESULT] = None  # outputs can be large
                if not result.verdict.green and not report.failed:  # an xfail mark must not hide it
                    vars(report).pop("wasxfail", None)
                    report.outcome, report.longrepr = "failed", summary.explain(result)
        return report

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self.is_xdist_worker or self._only_listing:
            return
        self._about_expectations = self.expectations.without_file(self._results)
        try:
            self._about_expectations += self.expectations.save(self._results)
        except OpgoldError as error:
            self._faults.append(f"The expectations were not updated. {error}")
        if session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
            self._faults.append("No case is selected. Check the paths, and --issue, --runtime and --device if given.")
        elif session.exitstatus == pytest.ExitCode.OK and (self._results or any_given(self.config)):
            self._faults += self.selection.idle(self._results)
        if self._faults and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
        if self._file:
            self._file.close(self._faults)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        results = self._results
        written = sorted({result.case for result in results if result.details.get("golden_written")})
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
        if self._file and results:
            terminalreporter.line(f"{summary.tally(results)}. Results: {shown(self._file.path)}")
        for fault in self._faults:
            terminalreporter.line(f"opgold: {fault}", red=True, bold=True)

    @property
    def _only_listing(self) -> bool:
        return any(self.config.getoption(name, False) for name in ("collectonly", "showfixtures", "setuponly"))

    def _wanted(self, item: pytest.Item) -> bool:
        if checks.has_no_target(item):
            return False
        if pair := case_of(item) or checks.check_of(item):
            return self.selection.wants_issue(pair[0].suite.issue if pair[0].suite else None)
        module = item.getparent(SuiteModule)
        return self.selection.wants_issue(module.file.suite.issue if module else None)

    def _open_file(self) -> ResultsFile:
        if self._file is None:
            run, chosen = new_run_id(), self.config.option.opgold_results
            default = self.config.rootpath / "reports" / "runs" / f"{run}.jsonl"
            self._file = ResultsFile(Path(self.config.invocation_params.dir, chosen) if chosen else default, run)
        return self._file

    def _notify(self, message: str) -> None:
        capture = self.config.pluginmanager.get_plugin("capturemanager")
        with capture.global_and_fixture_disabled() if capture else nullcontext():
            print(f"opgold: {message}", file=sys.stderr, flush=True)
