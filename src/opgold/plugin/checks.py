"""Irregular checks: plain test functions that take `opgold_target`, recorded and judged like any case."""

import shlex
import traceback
from collections.abc import Generator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pytest

from opgold.engine.attempt import Attempt
from opgold.engine.core import Engine
from opgold.engine.results import Result
from opgold.engine.subjects import Subject
from opgold.engine.suite_files import check_devices, shown
from opgold.errors import BadInput, OpgoldError, Unavailable, unknown_name
from opgold.formats.onnx.text import Onnx
from opgold.plugin.items import Pair, SuiteModule, settle
from opgold.suite.case import Case, Suite
from opgold.suite.outcomes import Outcome, Verdict
from opgold.suite.target import Runtime, Setting, Target
from opgold.worker.job import Report

if TYPE_CHECKING:
    from opgold.plugin.run import Run

_FIXTURE = "opgold_target"
_MARK_ARGUMENTS = ("issue", "runtimes", "known", "requires", "observed", "tags")


class _Failed(Exception):
    """The runtime failed a `run` or a `call`."""

    def __init__(self, report: Report) -> None:
        self.report = report


class CheckTarget:
    """The value of the `opgold_target` fixture. Its public names are `setting`, `run`, `call` and `note`."""

    def __init__(self, engine: Engine, subject: Subject, target: Target) -> None:
        self._attempt = Attempt(engine, subject, target)
        self._used = False

    @property
    def setting(self) -> Setting:
        return self._attempt.station.setting

    def run(self, case: Case, runtime: str | None = None, *, check: bool = True) -> Result:
        """Run a case here, or on another runtime of this device. Its golden comes from the oracle, unstored.

        If the case fails, the check ends with that outcome. With `check=False` the caller looks at it instead.
        """
        attempt = self._attempt
        target = attempt.target
        if runtime:
            target = replace(target, runtime=Runtime.parse(runtime).in_build_of(target.runtime))
        result = attempt.engine.run(replace(attempt.subject, case=case), target)
        if result.outcome == Outcome.ERROR:  # or the check's own assert would blame the runtime for it
            raise OpgoldError(result.message)
        if result.outcome == Outcome.UNAVAILABLE:
            raise Unavailable(result.message)
        if not runtime:
            self._used, attempt.log = True, result.log
            attempt.result.placement = result.placement
        attempt.result.timing += result.timing
        if check and result.verdict != Verdict.PASS and result.outcome != Outcome.OK:
            if runtime:
                raise OpgoldError(f"What it is held against, {result.target}, is {result.outcome}: {result.message}")
            raise _Failed(
                Report(
                    result.outcome, result.stage, result.message, result.signal, result.log, predates=result.predates
                )
            )
        return result

    def call(self, action: str, /, **arguments: Any) -> Any:
        """Ask the runtime's backend a question of its own."""
        attempt = self._attempt
        report = attempt.station.executor.call(action, arguments, attempt.engine.timeout)
        self._used, attempt.log = True, report.log
        if report.status != "ok":
            raise _Failed(report)
        return report.details["answer"]

    def note(self, text: str) -> None:
        """Keep a finding with this check's result."""
        self._attempt.result.notes.append(text)


def parametrise(metafunc: pytest.Metafunc, run: "Run") -> None:
    node = metafunc.definition
    try:
        if _FIXTURE not in metafunc.fixturenames:
            raise BadInput(f"a check marked opgold must take the {_FIXTURE} fixture.")
        subject = _subject(node)
    except OpgoldError as error:
        pytest.fail(f"{node.nodeid}: {error}", pytrace=False)
    targets = run.selection.targets(subject.runtimes)
    # With no target it gets a placeholder, which is deselected: an empty list would show as a skip.
    values = [pytest.param((subject, target), id=str(target)) for target in targets] or [pytest.param(None, id="none")]
    metafunc.parametrize(_FIXTURE, values, indirect=True)


def check_of(item: pytest.Item) -> Pair | None:
    callspec = getattr(item, "callspec", None)
    pair: Pair | None = callspec.params.get(_FIXTURE) if callspec else None
    if pair is None:
        return None
    # The function's own parameters are part of the case's name, and the target is not.
    own = callspec.id.replace(str(pair[1]), "", 1).strip("-").replace("--", "-") if callspec else ""
    return replace(pair[0], id=f"{pair[0].id}[{own}]") if own else pair[0], pair[1]


def has_no_target(item: pytest.Item) -> bool:
    callspec = getattr(item, "callspec", None)
    return callspec is not None and callspec.params.get(_FIXTURE, True) is None


def call(item: pytest.Function) -> Generator[None, object, object]:
    """Wraps the call of any test function. A failed assert is `wrong`; any other exception is the harness's `error`."""
    target, pair = item.funcargs.get(_FIXTURE), check_of(item)
    if not isinstance(target, CheckTarget) or pair is None:
        return (yield)
    attempt = target._attempt
    attempt.result.case = pair[0].id
    device = [] if pair[1].device == "host" else ["--opgold-device", pair[1].device]
    attempt.result.rerun = shlex.join(["pytest", item.nodeid, "--opgold-runtime", str(pair[1].runtime), *device])
    attempt.arrive()
    if attempt.ended:
        settle(item, attempt.engine.conclude(attempt))
    with attempt.stage("run"):
        try:
            yield
            attempt.result.outcome, attempt.result.stage = Outcome.OK, "compare"
        except pytest.skip.Exception as skip:
            raise Unavailable(str(skip)) from None
        except _Failed as failure:
            attempt.end_with(failure.report)
        except (AssertionError, pytest.fail.Exception) as failure:
            line = traceback.extract_tb(failure.__traceback__)[-1].line
            attempt.end(Outcome.WRONG, "compare", str(failure) or f"Failed: {line}")
        if not target._used:
            raise OpgoldError(f"The check never used {_FIXTURE}.run or .call, so it shows nothing about the runtime.")
    settle(item, attempt.engine.conclude(attempt))
    return True


def never_ran(engine: Engine, subject: Subject, target: Target, report: pytest.TestReport) -> Result:
    """The result of an item that a skip mark or a broken fixture kept from running."""
    attempt = Attempt(engine, subject, target)
    reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longreprtext[-500:]
    attempt.end(Outcome.UNAVAILABLE if report.skipped else Outcome.ERROR, "load", reason)
    return engine.conclude(attempt)


def _subject(node: pytest.Function) -> Subject:
    mark = node.get_closest_marker("opgold")
    given = dict(mark.kwargs) if mark else {}
    if mark and mark.args:
        raise BadInput("the opgold mark takes keyword arguments only, such as issue=URL.")
    for name in given.keys() - set(_MARK_ARGUMENTS):
        raise unknown_name("argument of the opgold mark", name, _MARK_ARGUMENTS)
    module = node.getparent(SuiteModule)
    home = module.file.suite if module else Suite()
    suite = Suite(issue=given.pop("issue", home.issue), runtimes=home.runtimes)
    case = Case("check", Onnx(""), **given)  # carries the expectations; its model is never built
    check_devices(node.path, list(case.known))
    identity = f"{module.file.id if module else shown(node.path)}::{node.nodeid.partition('::')[2]}"
    return Subject(
        identity, case, suite, module.file.title if module else "", claim=module.file.claim if module else None
    )
