"""The plugin's options. A project's conftest.py can add their short names."""

from typing import Any

import pytest

_OPTIONS: dict[str, dict[str, Any]] = {
    "device": {"action": "append", "metavar": "DEVICE", "help": "run on this device; may be repeated (default: host)"},
    "runtime": {
        "action": "append",
        "metavar": "RUNTIME",
        "help": "run this runtime's cases, as NAME[:VARIANT][==VERSION] or NAME@PYTHON; may be repeated",
    },
    "issue": {"action": "append", "metavar": "URL-OR-NUMBER", "help": "run only the suites of this upstream issue"},
    "update-golden": {"action": "store_true", "help": "write missing and stale goldens, and remove unused ones"},
    "record-budgets": {"action": "store_true", "help": "store this hardware's times for Recorded budgets"},
    "expectations": {"metavar": "FILE", "help": "your own known failures, which overrule those of the suites"},
    "update-expectations": {"action": "store_true", "help": "make the expectations file say what this run sees"},
}
# Other plugins own the short forms of these.
_LONG_ONLY: dict[str, dict[str, Any]] = {
    "results": {"metavar": "FILE", "help": "write JSON Lines here (default: a new file under reports/runs/)"},
    "repeat": {"type": int, "metavar": "N", "help": "runs of each case in one session (default: 2, or 1 if slow)"},
    "threads": {"type": int, "metavar": "N", "help": "the runtime's threads, in place of each case's own"},
    "timeout": {"type": float, "metavar": "SECONDS", "help": "for each stage of a case (default: 120)"},
}


def add_options(parser: pytest.Parser, prefix: str) -> None:
    group = parser.getgroup("opgold")
    for name, settings in {**_OPTIONS, **(_LONG_ONLY if prefix else {})}.items():
        group.addoption(f"--{prefix}{name}", dest=_destination(name), **settings)


def add_short_options(parser: pytest.Parser) -> None:
    """Add --device for --opgold-device, and so on, but not --results and the like. Call it in `pytest_addoption`."""
    add_options(parser, prefix="")


def any_given(config: pytest.Config) -> bool:
    return any(config.getoption(_destination(name)) not in (None, False) for name in (*_OPTIONS, *_LONG_ONLY))


def _destination(name: str) -> str:
    return "opgold_" + name.replace("-", "_")
