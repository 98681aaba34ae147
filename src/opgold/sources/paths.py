"""Turns each PATH of a command into its cases."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from opgold.errors import BadInput, unknown_name
from opgold.files import explained, shown
from opgold.formats import is_package
from opgold.formats.onnx.text import Onnx
from opgold.sources.layout import Layout
from opgold.sources.suite_files import SuiteFile, find_suite_file, load_suite_file, locate
from opgold.sources.suite_modules import SuiteSkipped, forget_modules
from opgold.sources.tests import Test, TestData
from opgold.sources.user_models import UserOptions, check_options, model_tests
from opgold.suite.case import Case
from opgold.suite_source import is_python, is_suite_file

_Located = tuple[Path, Test]  # with the file that it is in


@dataclass(frozen=True)
class Found:
    tests: list[Test]
    files: list[SuiteFile]  # the suite files that were loaded, even those that gave no test
    checks: int  # how many test functions the paths hold


def find_tests(paths: Sequence[str], options: UserOptions | None = None, *, check: bool = True) -> Found:
    """Each case once, however many of the paths lead to it. With `check`, every option must be of use to one."""
    options = options or UserOptions()
    tests: dict[str, _Located] = {}
    files: dict[Path, SuiteFile] = {}
    forget_modules()
    for text in paths:
        checks = _checks(files)
        found = list(_in_argument(text, options, files))
        if not found and _checks(files) > checks:
            raise BadInput(f"{text} holds no case, only test functions, which pytest runs. Run `pytest {text}`.")
        if not found:
            raise BadInput(f"{text} holds no case. Give a model file, a folder with model.onnx, or a suite file.")
        for file, test in found:
            first_file, first = tests.setdefault(test.id, (file, test))
            if first is test:
                continue
            if first_file.resolve() != file.resolve():
                raise BadInput(
                    f"{shown(first_file)} and {shown(file)} both have the case {test.id}, so their results could "
                    "not be told apart. Run them one at a time, or rename one."
                )
            if first.case.runtimes != test.case.runtimes:  # they were narrowed to different runtimes
                both = dict.fromkeys(str(runtime) for each in (first, test) for runtime in each.runtimes([]))
                tests[test.id] = file, replace(first, case=replace(first.case, runtimes=list(both)))
    chosen = [options.applied_to(test) for _, test in tests.values()]
    if check:
        check_options(chosen, options)
    whole_files = any("::" not in path for path in paths)
    return Found(chosen, [*files.values()], _checks(files) if whole_files else 0)


def _checks(files: dict[Path, SuiteFile]) -> int:
    return sum(len(file.checks) for file in files.values())


def _in_python(path: Path, files: dict[Path, SuiteFile], name: str | None = None) -> Iterator[_Located]:
    """`name` is what follows :: in a PATH, and None for a file that was met in a folder."""
    try:
        file = files.get(path) or (find_suite_file(path) if name is None else load_suite_file(path))
    except SuiteSkipped as skip:
        yield path, _skipped(path, skip)
        return
    if file:
        files[path] = file
        name, _, target = (name or "").partition("[")
        for test in [file.test(file.suite.case(name))] if name else file.tests():
            yield path, _narrowed(test, target.removesuffix("]")) if target else test


def _skipped(path: Path, skip: SuiteSkipped) -> Test:
    """Stands for the cases that the file never made, so that the results have the skip and its reason."""

    def read() -> TestData:
        raise skip

    return Test(shown(path), Case("file", Onnx("")), read, may_skip=True)


def _in_argument(text: str, options: UserOptions, files: dict[Path, SuiteFile]) -> Iterator[_Located]:
    file, _, name = (text, "", "") if os.path.exists(text) else text.partition("::")
    path = locate(file)
    if not file or not os.path.lexists(path):
        raise BadInput(f"{file!r} does not exist. Check the path.")
    if is_python(path) and not path.is_dir():
        yield from _in_python(path, files, name)
        return
    if path.is_dir() and not is_package(path):
        found = _in_folder(path, options, files, set())
    else:
        found = ((path, test) for test in model_tests(path, None, options))
    yield from [_signature_named(name, file, path, found)] if name else found


def _signature_named(name: str, text: str, path: Path, found: Iterator[_Located]) -> _Located:
    own = f"{shown(path)}::"
    signatures = {test.id.removeprefix(own): (file, test) for file, test in found if test.id.startswith(own)}
    if not signatures:
        raise BadInput(f"{text} is no suite file, so it has no case {name!r}. Leave out the part from :: on.")
    if name not in signatures:
        raise BadInput(f"{text}: {unknown_name('signature', name, signatures)}")
    return signatures[name]


def _narrowed(test: Test, target: str) -> Test:
    """The case on the one of its own runtimes that pytest's id has in brackets."""
    own = [str(runtime) for runtime in test.runtimes([])]
    if target not in own:
        raise BadInput(
            f"[{target}] is not one of the runtimes of {test.id} ({', '.join(own)}). "
            "Drop the brackets, and choose with --runtime and --device."
        )
    return test if own == [target] else replace(test, case=replace(test.case, runtimes=[target]))


def _in_folder(folder: Path, options: UserOptions, files: dict[Path, SuiteFile], seen: set[Path]) -> Iterator[_Located]:
    if (real := folder.resolve()) in seen:  # a link back to a parent
        return
    seen.add(real)
    with explained("read", folder):
        layout = Layout.of(folder)
    if model := layout.case_model():
        yield from ((folder, test) for test in model_tests(model, layout, options, named_after=folder))
    # What lies beside a model's test data is part of that case, unless it is a suite.
    inner = [] if model and layout.data_sets else [*layout.folders, *layout.data_sets, *layout.models]
    for entry in sorted([*inner, *filter(is_suite_file, layout.others)]):
        if entry in layout.models:
            if entry != model:
                yield from ((entry, test) for test in model_tests(entry, layout, options))
        elif entry in layout.others:
            yield from _in_python(entry, files)
        elif entry.is_dir():
            yield from _in_folder(entry, options, files, seen)
