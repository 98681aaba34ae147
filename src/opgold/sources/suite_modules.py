"""Imports a suite file and its helpers, always from their source, and sees which suites and cases each makes."""

import hashlib
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType

from opgold.errors import BadInput, OpgoldError, Unavailable
from opgold.files import explained, read_text, shown
from opgold.suite.case import MADE, Case, Suite

_PREFIX = "opgold_suites_"


class SuiteSkipped(Unavailable):
    """The file skipped itself while it was imported, as `pytest.importorskip` does."""


@contextmanager
def watching() -> Iterator[list[Suite | Case]]:
    """Gives every suite and case that is made meanwhile, whether or not it is given a name."""
    made: list[Suite | Case] = []
    token = MADE.set(made)
    try:
        yield made
    finally:
        MADE.reset(token)


class _Loader(SourceFileLoader):
    """Uses no cached bytecode, which misses an edit that keeps the file's size and is made within the same second."""

    made: list[Suite | Case]

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)

    def exec_module(self, module: ModuleType) -> None:
        with watching() as self.made:
            super().exec_module(module)


class _HelperFinder:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name.startswith(_PREFIX) else None
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.loader.path)
        return spec


def forget_modules() -> None:
    """Helpers are imported afresh from now on, since they may have been edited."""
    for name in [name for name in sys.modules if name.startswith(_PREFIX)]:
        del sys.modules[name]


def maker_of(suite: Suite) -> Path | None:
    """The suite file or helper that made it while being imported."""
    loaders = (module.__loader__ for name, module in [*sys.modules.items()] if name.startswith(_PREFIX))
    return next((Path(each.path) for each in loaders if isinstance(each, _Loader) and suite in each.made), None)


def import_suite(path: Path) -> tuple[ModuleType, list[Suite | Case]]:
    """Run the file in a package of its own folder, so that equal names do not clash and `from . import` works."""
    if _HelperFinder not in sys.meta_path:
        sys.meta_path.insert(0, _HelperFinder)
    package = _PREFIX + hashlib.sha256(bytes(path.parent)).hexdigest()[:12]
    sys.modules.setdefault(package, ModuleType(package)).__path__ = [str(path.parent)]
    loader = _Loader(f"{package}.{path.stem.replace('.', '_')}", str(path))
    spec = spec_from_file_location(loader.name, path, loader=loader, submodule_search_locations=None)
    assert spec
    with explained("read", path):
        if b"\0" in path.read_bytes():
            read_text(path)
            raise BadInput(f"{shown(path)} is not UTF-8 text, so Python cannot read it. Save it as UTF-8.")
    module = sys.modules[loader.name] = module_from_spec(spec)
    try:
        loader.exec_module(module)
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # pytest's outcomes are no Exceptions
        sys.modules.pop(loader.name, None)
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        where = f"{shown(path)}:{lines[-1] if lines else getattr(error, 'lineno', None) or 1}"
        if type(error).__name__ in ("Skipped", "SkipTest"):  # pytest's and unittest's
            raise SuiteSkipped(f"{where} skips the whole file: {str(error) or 'it gives no reason'}") from error
        cause = str(error) if isinstance(error, OpgoldError) else f"{type(error).__name__}: {error}"
        raise BadInput(f"{where}: {cause}") from error
    return module, loader.made
