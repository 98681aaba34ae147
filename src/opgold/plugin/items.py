"""Suite files and their cases as pytest nodes."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from opgold import summary
from opgold.engine.results import Result
from opgold.engine.schedule import Pair
from opgold.errors import OpgoldError
from opgold.files import shown
from opgold.golden.store import GoldenStore
from opgold.plugin import active_run
from opgold.plugin.benchmark import SampleClock
from opgold.sources.suite_files import SuiteFile, find_suite_file, is_conformance, orphaned_stores, suite_file_of
from opgold.sources.suite_modules import SuiteSkipped, watching
from opgold.sources.tests import Test
from opgold.suite.outcomes import Verdict
from opgold.suite.target import Target
from opgold.suite_source import outline

RESULT = pytest.StashKey[Result | None]()
_CASE = pytest.StashKey[Pair]()


def case_of(item: pytest.Item) -> Pair | None:
    return item.stash.get(_CASE, None)


def settle(item: pytest.Item, result: Result) -> None:
    """End the item as its verdict says."""
    item.stash[RESULT] = result
    if result.verdict == Verdict.KNOWN:
        pytest.xfail(f"known: {result.outcome} on {result.target}, {result.issue or 'no upstream issue'}")
    if result.verdict == Verdict.SKIPPED:
        raise pytest.skip.Exception(summary.why_not_run(result), _use_item_location=True)
    if result.verdict != Verdict.PASS:
        pytest.fail(summary.explain(result), pytrace=False)


class SuiteModule(pytest.Module):
    file: SuiteFile

    def collect(self) -> Iterator[pytest.Item | pytest.Collector]:
        if is_conformance(self.path) and not any(map(self.session.isinitpath, (self.path, self.path.parent))):
            return  # it was only met on the way through a folder
        try:
            if not (file := self._load()):
                return
            self.file = file
            stored = self.file.stored_cases()
            unused = self.file.store.unused(stored)
        except SuiteSkipped as skip:
            pytest.skip(str(skip), allow_module_level=True)
        except OpgoldError as error:
            raise self.CollectError(str(error)) from None
        run = active_run(self.config)
        run.recording.expect(file)
        self.obj = self.file.module
        marks = getattr(self.obj, "pytestmark", [])  # pytest reads these only from a module that it imports itself
        for mark in marks if isinstance(marks, list | tuple) else [marks]:
            self.add_marker(mark)
        functions = list(super().collect())
        if not (self.file.suite.cases or functions):
            raise self.CollectError(f"{self.file.id} has no case, so it could never fail. Add one.")
        for test in map(run.options.applied_to, self.file.tests()):
            for target in run.selection.targets(test.runtimes):
                yield self._item(test, target)
        yield from functions
        if unused:
            yield UnusedGoldens.from_parent(self, name="unused-goldens", store=self.file.store, keep=stored)
        if faults := run.expectations.without_case(self.file):
            yield StrayExpectations.from_parent(self, name="stray-expectations", faults=faults)

    def _load(self) -> SuiteFile | None:
        shape = outline(self.path)
        is_test_file = any(map(self.path.match, self.config.getini("python_files")))
        asked = self.session.isinitpath(self.path)
        if not is_test_file or shape.declares_suite or shape.imports_relatively:
            return find_suite_file(self.path, asked=asked)
        with watching() as made:  # likely an ordinary test module, which counts on pytest's own way to import
            module = self._getobj()  # type: ignore[no-untyped-call]
        return suite_file_of(self.path, module, made, asked=asked)

    def _item(self, test: Test, target: Target) -> pytest.Item:
        name, item = f"{test.case.name}[{target}]", None
        if test.case.budgets and self.config.pluginmanager.has_plugin("benchmark"):
            clock = SampleClock()

            def timed_case(request: pytest.FixtureRequest) -> None:
                result = active_run(request.config).engine.result(test, target)
                clock.hand_over(result, request)
                settle(request.node, result)

            item = pytest.Function.from_parent(self, name=name, callobj=timed_case)
            item.add_marker(clock.marker(group=self.file.id))
        made = item or CaseItem.from_parent(self, name=name)
        made.stash[_CASE] = (test, target)
        return made


class PlainItem(pytest.Item):
    """Has no Python source of its own, so its failures are shown as their messages."""

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        if isinstance(excinfo.value, pytest.fail.Exception | OpgoldError):
            return str(excinfo.value)
        return super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"{self.path.stem}::{self.name}"


class CaseItem(PlainItem):
    def runtest(self) -> None:
        settle(self, active_run(self.config).engine.result(*self.stash[_CASE]))


class UnusedGoldens(PlainItem):
    """Judged from the whole suite file, so selecting only some of its cases cannot make a golden look unused."""

    def __init__(self, *, store: GoldenStore, keep: set[str], **node: Any) -> None:
        super().__init__(**node)
        self.store, self.keep = store, keep

    def runtest(self) -> None:
        if self.config.option.opgold_update_golden:
            self.store.keep_only(self.keep)
        elif unused := self.store.unused(self.keep):
            where = shown(self.store.folder)
            cure = "Run pytest with --opgold-update-golden to remove it."
            pytest.fail(f"Unused golden in {where}: {', '.join(unused)}. {cure}")


class StrayExpectations(PlainItem):
    """Lines of the expectations file that name no case of this suite."""

    def __init__(self, *, faults: list[str], **node: Any) -> None:
        super().__init__(**node)
        self.faults = faults

    def runtest(self) -> None:
        pytest.fail("\n".join(self.faults))


def orphan_items(session: pytest.Session, items: list[pytest.Item]) -> list[pytest.Item]:
    """An item for each folder of goldens whose suite file is gone, within the folders that were asked for."""
    asked = [Path(session.config.invocation_params.dir, argument).absolute() for argument in session.config.args]
    modules = {module.path for item in items if (module := item.getparent(SuiteModule))}
    folders = {folder for path in modules for folder in path.parents if any(map(folder.is_relative_to, asked))}
    mirrored = {path.parent for path in modules} | {folder for folder in folders if "suites" in folder.parts}
    stores = {store.folder: store for folder in sorted(folders & mirrored) for store in orphaned_stores(folder)}
    return [
        UnusedGoldens.from_parent(session, name=name, nodeid=f"{name}::unused-goldens", store=store, keep=set())
        for name, store in sorted((shown(folder), store) for folder, store in stores.items())
    ]
