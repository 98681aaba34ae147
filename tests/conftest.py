import os

import pytest

from support.needs import CURABLE

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
collect_ignore = ["support"]  # it holds suites that are not meant to run


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    curable = report.skipped and isinstance(report.longrepr, tuple) and CURABLE in report.longrepr[2]
    if curable and item.config.getoption("no_skips"):
        report.outcome, report.longrepr = "failed", f"--no-skips was given. {report.longrepr[2]}"
    return report
