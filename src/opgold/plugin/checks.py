"""Plain test functions that take `opgold_target`. They are recorded and judged like any case."""

import traceback
from collections.abc import Generator
from dataclasses import replace
from typing import Any

import pytest

from opgold.engine.core import Engine, by_suite
from opgold.engine.execute import require
from opgold.engine.judge import judge
from opgold.engine.results import Result
from opgold.engine.run import Failed, Run
from opgold.engine.schedule import Pair
from opgold.engine.selection import Selection
from opgold.errors import BadInput, OpgoldError, Unavailable, unknown_name
from opgold.files import shown
from opgold.formats.onnx.text import Onnx
from opgold.plugin.items import SuiteModule, settle
from opgold.sources.suite_files import check_devices
from opgold.sources.tests import Test, case_test
from opgold.suite.case import Case, Suite, check_case_options
from opgold.suite.claims import Check, checks_in
from opgold.suite.outcomes import Observation, Outcome, Verdict
from opgold.suite.target import Runtime, Setting, Target
from opgold.worker.job import Report

_FIXTURE = "opgold_target"
_CHECKS = pytest.StashKey[tuple[Check, ...]]()  # of a module, selected or not
_MARK_ARGUMENTS = ("issue", "runtimes", "known", "requires", "observed", "tags")


class _CaseFailed(Exception):
    def __init__(self, run: Run) -> None:
        self.run = run


class CheckTarget:
    """The value of the `opgold_target` fixture. Its public names are `setting`, `run`, `call` and `note`."""

    def __init__(self, engine: Engine, test: Test, target: Target) -> None:
        self._engine = engine
        self._so_far = Run(test, target)
        self._used = False

    @property
    def setting(self) -> Setting:
        return self._engine.connect(self._so_far.target).setting

    def run(self, case: Case, runtime: str | None = None, *, check: bool = True) -> Result:
        """Run a case here, or on another runtime of this device. Its golden comes from the oracle, unstored.

        If the case fails, the check ends with that outcome. With `check=False` the caller looks at it instead.
        """
        so_far, target = self._so_far, self._so_far.target
        if runtime:
            target = replace(target, runtime=Runtime.parse(runtime).in_build_of(target.runtime))
        check_case_options(case, [target.runtime.name])
        run = self._engine.run(so_far.test.with_case(case, may_be_invalid=not check), target)
        result = judge(run, by_suite(run))
        if result.outcome == Outcome.ERROR:  # or the check's own assert would blame the runtime for it
            raise OpgoldError(result.message)
        if result.outcome == Outcome.UNAVAILABLE:
            raise Unavailable(result.message)
        if not runtime:
            self._used = True
            so_far = replace(so_far, log=result.log, report=Report("ok", "run", placement=result.placement))
        self._so_far = replace(so_far, timing=so_far.timing + run.timing)
        if check and result.verdict != Verdict.PASS and result.outcome != Outcome.OK:
            if runtime:
                raise OpgoldError(f"What it is compared with, {result.target}, is {result.outcome}: {result.message}")
            raise _CaseFailed(run)
        return result

    def call(self, action: str, /, **arguments: Any) -> Any:
        """Ask the runtime's backend a question of its own."""
        executor = self._engine.connect(self._so_far.target).executor
        report = executor.call(action, arguments, self._engine.harness.timeout)
        self._used, self._so_far = True, replace(self._so_far, log=report.log)
        if report.status != "ok":
            raise Failed(report)
        return report.details["answer"]

    def note(self, text: str) -> None:
        """Keep a finding with this check's result."""
        self._so_far = replace(self._so_far, notes=(*self._so_far.notes, text))

    def _around_call(self, test: Test) -> Generator[None, object, Run]:
        """A failed assert is `wrong`, and any other exception is the harness's `error`."""
        self._so_far, stage = replace(self._so_far, test=test), "load"
        try:
            connection = self._engine.connect(self._so_far.target)
            self._so_far = replace(self._so_far, connection=connection)
            require(test, connection)
            stage = "run"
            try:
                yield
                seen = Observation(Outcome.OK, "compare")
            except pytest.skip.Exception as skip:
                raise Unavailable(str(skip)) from None
            except _CaseFailed as failure:
                return replace(self._so_far, seen=failure.run.seen, predates=failure.run.predates)
            except (AssertionError, pytest.fail.Exception) as failure:
                line = traceback.extract_tb(failure.__traceback__)[-1].line
                seen = Observation(Outcome.WRONG, "compare", str(failure) or f"Failed: {line}")
            if not self._used:
                raise OpgoldError(
                    f"The check never used {_FIXTURE}.run or .call, so it shows nothing about the runtime."
                )
        except Exception as error:
            return self._so_far.ended_by(error, stage)
        return replace(self._so_far, seen=seen)


def parametrise(metafunc: pytest.Metafunc, selection: Selection) -> None:
    node = metafunc.definition
    try:
        if _FIXTURE not in metafunc.fixturenames:
            raise BadInput(f"a check marked opgold must take the {_FIXTURE} fixture.")
        test = _test(node)
    except OpgoldError as error:
        pytest.fail(f"{node.nodeid}: {error}", pytrace=False)
    targets = selection.targets(test.runtimes)
    # With no target it gets a placeholder, which is deselected: an empty list would show as a skip.
    values = [pytest.param((test, target), id=str(target)) for target in targets] or [pytest.param(None, id="none")]
    metafunc.parametrize(_FIXTURE, values, indirect=True)


def count_variants(items: list[pytest.Function]) -> None:
    """Note how many variants pytest made of one check. Its marks do not show those from a fixture or a hook."""
    module = items[0].getparent(pytest.Module)
    assert module
    name = items[0].nodeid.partition("::")[2].partition("[")[0]
    targets = {id(item.callspec.params[_FIXTURE]) for item in items}
    found = {check.name: check for check in module.stash.get(_CHECKS, None) or checks_in(module.obj)}
    found[name] = replace(found.get(name, Check(name)), variants=len(items) // len(targets))
    module.stash[_CHECKS] = tuple(found.values())


def check_of(item: pytest.Item) -> Pair | None:
    callspec = getattr(item, "callspec", None)
    pair: Pair | None = callspec.params.get(_FIXTURE) if callspec else None
    if callspec is None or pair is None:
        return None
    test, target = pair
    # The function's own parameters are part of the case's name, and the target is not.
    own = callspec.id.replace(str(target), "", 1).strip("-").replace("--", "-")
    module = item.getparent(pytest.Module)
    assert module
    return replace(test, id=f"{test.id}[{own}]" if own else test.id, checks=module.stash[_CHECKS]), target


def has_no_target(item: pytest.Item) -> bool:
    callspec = getattr(item, "callspec", None)
    return callspec is not None and callspec.params.get(_FIXTURE, True) is None


def call(item: pytest.Function) -> Generator[None, object, object]:
    """Wraps the call of any test function."""
    target, pair = item.funcargs.get(_FIXTURE), check_of(item)
    if not isinstance(target, CheckTarget) or pair is None:
        return (yield)
    run = yield from target._around_call(pair[0])
    settle(item, target._engine.judge(run))
    return True


def never_ran(engine: Engine, test: Test, target: Target, report: pytest.TestReport) -> Result:
    """The result of an item that a skip mark or a broken fixture kept from running."""
    reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longreprtext[-500:]
    seen = Observation(Outcome.UNAVAILABLE if report.skipped else Outcome.ERROR, "load", reason)
    return engine.judge(Run(test, target, seen))


def _test(node: pytest.Function) -> Test:
    mark = node.get_closest_marker("opgold")
    given = dict(mark.kwargs) if mark else {}
    if mark and mark.args:
        raise BadInput("the opgold mark takes keyword arguments only, such as issue=URL.")
    for name in given.keys() - set(_MARK_ARGUMENTS):
        raise unknown_name("argument of the opgold mark", name, _MARK_ARGUMENTS)
    file = module.file if (module := node.getparent(SuiteModule)) else None
    suite = file.suite if file else Suite()
    issue = Suite(issue=given.pop("issue", suite.issue)).issue  # which checks the URL
    case = Case("check", Onnx(""), **given)  # carries the expectations; its model is never built
    check_devices(node.path, list(case.known))
    return case_test(
        case,
        id=f"{file.id if file else shown(node.path)}::{node.nodeid.partition('::')[2]}",
        suite=suite,
        own_issue=issue,
        title=file.title if file else "",
        rerun=("pytest", node.nodeid),
        needs_golden=True,
        may_skip=True,
        has_source=True,
    )
