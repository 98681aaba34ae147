"""The pytest plugin.

It loads in every pytest run of whoever has opgold installed. So this module imports nothing heavy, and the rest
is brought in only by an option, a suite file, a marked check or a result from an xdist worker.
"""

from collections.abc import Generator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from opgold.plugin.options import add_options, any_given
from opgold.suite_source import is_suite_file

if TYPE_CHECKING:
    from opgold.plugin.run import PytestRun

_RUN = "opgold-run"


def active_run(config: pytest.Config) -> "PytestRun":
    from opgold.plugin.run import PytestRun

    if not config.pluginmanager.has_plugin(_RUN):
        config.pluginmanager.register(PytestRun(config), _RUN)
    run = config.pluginmanager.get_plugin(_RUN)
    assert isinstance(run, PytestRun)
    return run


class _ResultWatcher:
    """The xdist controller collects nothing, so it learns of suites from the results that reach it."""

    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.skips: dict[str, str] = {}

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if record := getattr(report, "opgold_record", None):
            active_run(self.config).recording.take(record)
        if fault := getattr(report, "opgold_fault", None):
            active_run(self.config).recording.faults.append(fault)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.passed or not is_suite_file(self.config.rootpath / report.fspath):
            return
        if isinstance(report.longrepr, tuple):
            self.skips[report.fspath] = report.longrepr[2].removeprefix("Skipped: ")
        else:
            recording = active_run(self.config).recording
            recording.faults.append(f"{report.fspath} could not be collected.")
            if self.config.pluginmanager.has_plugin("dsession"):  # whose loop has begun, and may get no record
                recording.begin(None)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        for file, reason in self.skips.items():
            terminalreporter.line(f"opgold: Nothing in {file} ran. {reason}", yellow=True)

    @pytest.hookimpl(optionalhook=True)
    def pytest_handlecrashitem(self, report: pytest.TestReport) -> None:
        """A worker may die before any result has told the controller that this run has suites."""
        if is_suite_file(self.config.rootpath / report.fspath):
            recording = active_run(self.config).recording
            recording.faults.append(f"{report.nodeid} did not finish.")
            recording.begin(None)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: object, error: object) -> None:
        if faults := getattr(node, "workeroutput", {}).pop("opgold_faults", None):
            active_run(self.config).recording.faults += faults
        if error and self.config.pluginmanager.has_plugin(_RUN):
            active_run(self.config).recording.faults.append("An xdist worker died.")


def pytest_addoption(parser: pytest.Parser) -> None:
    add_options(parser, prefix="opgold-")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "opgold(issue, runtimes, known, requires, observed, tags): a test function that takes opgold_target",
    )
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(_ResultWatcher(config))


@pytest.hookimpl(tryfirst=True)
def pytest_sessionstart(session: pytest.Session) -> None:
    if any_given(session.config):
        active_run(session.config).start()


@pytest.hookimpl(tryfirst=True)
def pytest_pycollect_makemodule(module_path: Path, parent: pytest.Collector) -> pytest.Module | None:
    """pytest asks this only about a file that it would import itself."""
    return _suite_module(module_path, parent) if is_suite_file(module_path, named=True) else None


def _suite_module(module_path: Path, parent: pytest.Collector) -> pytest.Module:
    if not (parent.config.pluginmanager.has_plugin(_RUN) or parent.config.option.collectonly):
        from opgold.devices.worker_executor import start_default_worker

        start_default_worker()
    from opgold.plugin.items import SuiteModule

    return SuiteModule.from_parent(parent, path=module_path)


@pytest.hookimpl(wrapper=True)
def pytest_collect_file(
    file_path: Path, parent: pytest.Collector
) -> Generator[None, Sequence[pytest.Collector], Sequence[pytest.Collector]]:
    """Suite files are collected whatever their names."""
    collectors = yield
    if any(type(collector).__name__ in ("Module", "SuiteModule") for collector in collectors):
        return collectors
    named = parent.session.isinitpath(file_path)
    return [*collectors, _suite_module(file_path, parent)] if is_suite_file(file_path, named=named) else collectors


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "opgold_target" in metafunc.fixturenames or metafunc.definition.get_closest_marker("opgold"):
        from opgold.plugin.checks import parametrise

        parametrise(metafunc, active_run(metafunc.config).selection)


@pytest.hookimpl(wrapper=True)
def pytest_pycollect_makeitem() -> Generator[None, Any, Any]:
    made = yield
    if isinstance(made, list) and made and "opgold_target" in getattr(made[0], "fixturenames", ()):
        from opgold.plugin.checks import count_variants

        count_variants(made)
    return made


@pytest.fixture
def opgold_target(request: pytest.FixtureRequest) -> Any:
    """The runtime and device that a test function is to run on. It has `run`, `call`, `note` and `setting`."""
    from opgold.plugin.checks import CheckTarget

    return CheckTarget(active_run(request.config).engine, *request.param)
