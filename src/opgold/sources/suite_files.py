"""Loading a suite file, and finding its goldens."""

import hashlib
import os
import sys
import traceback
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from opgold.devices import find_device
from opgold.errors import BadInput, OpgoldError
from opgold.files import explained, shown
from opgold.golden.store import MANIFEST, GoldenStore
from opgold.sources.tests import Test, case_test
from opgold.suite import claims
from opgold.suite.case import Case, Suite
from opgold.suite.known import Known, one_or_many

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
    marked: tuple[claims.Check, ...]  # those of them that are irregular checks

    def tests(self) -> list[Test]:
        return [self._test(case) for case in self.suite.cases]

    def stored_cases(self) -> set[str]:
        return {test.case.name for test in self.tests() if test.has_stored_golden}

    def _test(self, case: Case) -> Test:
        built_in, name = self.id == CONFORMANCE, f"{self.id}::{case.name}"
        return case_test(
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


def locate(text: str) -> Path:
    """The file or folder that a PATH stands for."""
    return _CONFORMANCE_FILE if text == CONFORMANCE else Path(os.path.abspath(text))


def is_conformance(path: Path) -> bool:
    return path.resolve() == _CONFORMANCE_FILE.resolve()


def load_suite_file(path: Path) -> SuiteFile:
    path = path.absolute()
    module = _execute(path)
    suites = list({id(value): value for value in vars(module).values() if isinstance(value, Suite)}.values())
    if len(suites) != 1:
        raise BadInput(f"{shown(path)} must define exactly one `suite = Suite(...)`, and it has {len(suites)}.")
    check_devices(path, [known for case in suites[0].cases for known in case.known])
    marked = claims.checks_in(module)
    claims.validate(suites[0], marked)
    checks = tuple(
        name for name, value in vars(module).items() if name.startswith(("test", "Test")) and callable(value)
    )
    title = " ".join((module.__doc__ or "").strip().partition("\n\n")[0].split())
    root = _suites_folder(path)
    identity = path.relative_to(root.parent).as_posix() if root else shown(path)
    identity = CONFORMANCE if is_conformance(path) else identity
    return SuiteFile(identity, module, suites[0], title, GoldenStore(golden_folder(path)), checks, marked)


def check_devices(path: Path, known: list[Known]) -> None:
    for device in {device for entry in known for device in one_or_many(entry.device)}:
        try:
            find_device(device)
        except BadInput as error:
            raise BadInput(f"{shown(path)}: {error}") from None


def golden_folder(suite_file: Path) -> Path:
    """golden/ mirrors the nearest suites/ folder. A suite outside any has golden/ beside it."""
    root = _suites_folder(suite_file)
    if root is None:
        return suite_file.parent / "golden" / suite_file.stem
    return root.parent / "golden" / suite_file.relative_to(root).with_suffix("")


def orphaned_stores(folder: Path) -> list[GoldenStore]:
    """The goldens of suite files that were once in this folder and are gone."""
    mirror = golden_folder(folder / "any.py").parent
    stores = [GoldenStore(manifest.parent) for manifest in sorted(mirror.rglob(MANIFEST))]
    return [store for store in stores if not (folder / f"{store.folder.relative_to(mirror)}.py").exists()]


def _suites_folder(path: Path) -> Path | None:
    return next((folder for folder in path.parents if folder.name == "suites"), None)


def _execute(path: Path) -> ModuleType:
    """Run the file in a package of its own folder, so that equal names do not clash and `from . import` works."""
    package = "opgold_suites_" + hashlib.sha256(bytes(path.parent)).hexdigest()[:12]
    sys.modules.setdefault(package, ModuleType(package)).__path__ = [str(path.parent)]
    module = ModuleType(f"{package}.{path.stem}")
    module.__file__, module.__package__ = str(path), package
    sys.modules[module.__name__] = module
    with explained("read", path):
        source = path.read_bytes()
    try:
        exec(compile(source, path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        line = lines[-1] if lines else getattr(error, "lineno", None) or 1
        cause = str(error) if isinstance(error, OpgoldError) else f"{type(error).__name__}: {error}"
        raise BadInput(f"{shown(path)}:{line}: {cause}") from error
    return module
