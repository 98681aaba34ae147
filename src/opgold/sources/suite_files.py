"""Loading a suite file, and finding its goldens."""

import os
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from opgold.devices import find_device
from opgold.errors import BadInput
from opgold.files import shown
from opgold.golden.store import MANIFEST, GoldenStore
from opgold.sources.file_cases import as_checked
from opgold.sources.suite_modules import import_suite, maker_of
from opgold.sources.tests import Test, case_test
from opgold.suite import claims
from opgold.suite.case import Case, Suite
from opgold.suite.known import Known, one_or_many
from opgold.suite_source import is_helper, is_suite_file, outline, suites_folder

CONFORMANCE = "opgold.conformance"  # the PATH of the suite that comes with opgold, and the start of its cases' ids
_CONFORMANCE_FILE = Path(__file__).absolute().parents[1] / "conformance" / "nodes.py"


@dataclass(frozen=True)
class SuiteFile:
    id: str
    module: ModuleType
    suite: Suite
    title: str
    store: GoldenStore
    checks: tuple[str, ...]  # the names of its test functions and classes, which only pytest can run
    marked: tuple[claims.Check, ...]  # those of them that are test functions

    def tests(self) -> list[Test]:
        return [self.test(case) for case in self.suite.cases]

    def stored_cases(self) -> set[str]:
        return {test.case.name for test in self.tests() if test.has_stored_golden}

    def test(self, case: Case) -> Test:
        built_in, name = self.id == CONFORMANCE, f"{self.id}::{case.name}"
        test = case_test(
            case,
            id=name,
            suite=self.suite,
            title=self.title,
            checks=self.marked,
            store=None if built_in else self.store,
            rerun=("opgold", "check", name),
            needs_golden=True,
            may_skip=True,
            has_source=not built_in,
        )
        return as_checked(test)


def locate(text: str) -> Path:
    """The file or folder that a PATH stands for."""
    return _CONFORMANCE_FILE if text == CONFORMANCE else Path(os.path.abspath(text))


def is_conformance(path: Path) -> bool:
    return path.resolve() == _CONFORMANCE_FILE.resolve()


def load_suite_file(path: Path) -> SuiteFile:
    if file := find_suite_file(path, asked=True):
        return file
    raise BadInput(
        f"{shown(path)} is a helper: it makes no Suite of its own. Give a file that has `suite = Suite(...)`."
    )


def find_suite_file(path: Path, *, asked: bool = False) -> SuiteFile | None:
    """None for a helper. `asked`: the file was named, and not only met in a folder."""
    path = path.absolute()
    try:
        module, made = import_suite(path)
    except BadInput as error:
        # A module deep in a package of helpers may import only as part of it. Its importer reports a real fault.
        if isinstance(error.__cause__, ImportError) and not outline(path).declares_suite and is_helper(path):
            return None
        raise
    return suite_file_of(path, module, made, asked=asked)


def suite_file_of(path: Path, module: ModuleType, made: list[Suite | Case], *, asked: bool = False) -> SuiteFile | None:
    """`made` is what importing the module made."""
    checks = tuple(
        name
        for name, value in vars(module).items()
        if name.startswith(("test", "Test")) and callable(value) and getattr(value, "__test__", True)
    )
    suite = _suite_of(path, module, made, has_checks=bool(checks) and outline(path).has_tests, asked=asked)
    if suite is None:
        return None
    check_devices(path, [known for case in suite.cases for known in case.known])
    marked = claims.checks_in(module)
    claims.validate(suite, marked)
    title = " ".join((module.__doc__ or "").strip().partition("\n\n")[0].split())
    root = suites_folder(path)
    identity = path.relative_to(root.parent).as_posix() if root else shown(path)
    identity = CONFORMANCE if is_conformance(path) else identity
    return SuiteFile(identity, module, suite, title, GoldenStore(golden_folder(path)), checks, marked)


def _suite_of(
    path: Path, module: ModuleType, made: list[Suite | Case], *, has_checks: bool, asked: bool
) -> Suite | None:
    shape, own = outline(path), [each for each in made if isinstance(each, Suite)]
    named = list(dict.fromkeys(value for value in vars(module).values() if isinstance(value, Suite)))
    if named and not (asked or own or shape.declares_suite) and all(map(_runs_in_its_own_file, named)):
        return Suite() if has_checks else None  # to run it here too would need a second set of goldens
    suites = [each for each in named if each in own] or named or own
    if len(suites) == 1:  # another that it was derived from, as by dataclasses.replace, is not lost
        kept = {(id(case.model), id(case.inputs)) for case in suites[0].cases}
        suites += [
            each
            for each in own
            if each not in suites and each.cases and kept.isdisjoint((id(c.model), id(c.inputs)) for c in each.cases)
        ]
    if not (shape.declares_suite or has_checks or any(each.cases for each in own)):
        holds_nothing = not (made or named) and (path.name.startswith("_") or not shape.names & {"Suite", "Case"})
        if holds_nothing or is_helper(path):
            return None
    if len(suites) == 1:
        return suites[0]
    if not suites and has_checks and not shape.declares_suite:
        return Suite()
    cure = (
        "Join them, or give each a file."
        if suites
        else "Put its cases in one. To leave it out on this machine, call pytest.skip; if it is a helper, import it."
    )
    raise BadInput(f"{shown(path)} must define exactly one `suite = Suite(...)`, and it has {len(suites)}. {cure}")


def _runs_in_its_own_file(suite: Suite) -> bool:
    maker = maker_of(suite)
    return bool(maker and suite.cases and is_suite_file(maker))


def check_devices(path: Path, known: list[Known]) -> None:
    for device in {device for entry in known for device in one_or_many(entry.device)}:
        try:
            find_device(device)
        except BadInput as error:
            raise BadInput(f"{shown(path)}: {error}") from None


def golden_folder(suite_file: Path) -> Path:
    """golden/ mirrors the nearest suites/ folder. A suite outside any has golden/ beside it."""
    root = suites_folder(suite_file)
    if root is None:
        return suite_file.parent / "golden" / suite_file.stem
    return root.parent / "golden" / suite_file.relative_to(root).with_suffix("")


def orphaned_stores(folder: Path) -> list[GoldenStore]:
    """The goldens of suite files that were once in this folder and are gone."""
    mirror = golden_folder(folder / "any.py").parent
    stores = [GoldenStore(manifest.parent) for manifest in sorted(mirror.rglob(MANIFEST))]
    stems = [(store, folder / store.folder.relative_to(mirror)) for store in stores]
    return [store for store, stem in stems if not any(os.path.exists(f"{stem}.{end}") for end in ("py", "PY", "Py"))]
