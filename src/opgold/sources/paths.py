"""Turns each PATH of a command into its cases."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from opgold.errors import BadInput
from opgold.files import explained, shown
from opgold.formats import format_of
from opgold.sources.suite_files import SuiteFile, load_suite_file, locate
from opgold.sources.tests import Test
from opgold.sources.user_models import UserOptions, check_options, folder_model, model_test
from opgold.suite_source import is_suite_file

_Located = tuple[Path, Test]  # with the file that it is in


@dataclass(frozen=True)
class Found:
    tests: list[Test]
    files: list[SuiteFile]  # the suite files that were loaded, even those that gave no test
    checks: int  # how many irregular checks the paths hold


def find_tests(paths: Sequence[str], options: UserOptions | None = None, *, check: bool = True) -> Found:
    """Each case once, however many of the paths lead to it. With `check`, every option must be of use to one."""
    options = options or UserOptions()
    tests: dict[str, _Located] = {}
    files: dict[str, SuiteFile] = {}
    for text in paths:
        found = list(_in_argument(text, options, files))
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
    chosen = [test for _, test in tests.values()]
    if check:
        check_options(chosen, options)
    whole_files = any("::" not in path for path in paths)
    return Found(chosen, [*files.values()], sum(len(file.checks) for file in files.values()) if whole_files else 0)


def _loaded(path: Path, files: dict[str, SuiteFile]) -> SuiteFile:
    file = load_suite_file(path)
    files[file.id] = file
    return file


def _in_argument(text: str, options: UserOptions, files: dict[str, SuiteFile]) -> Iterator[_Located]:
    file, _, name = (text, "", "") if os.path.exists(text) else text.partition("::")
    path = locate(file)
    if not file or not os.path.lexists(path):
        raise BadInput(f"{file!r} does not exist. Check the path.")
    if path.suffix == ".py" and not path.is_dir():
        suite_file = _loaded(path, files)
        name, _, target = name.partition("[")
        chosen = suite_file.suite.case(name) if name else None
        for test in suite_file.tests():
            if chosen in (None, test.case):
                yield path, _narrowed(test, target.removesuffix("]")) if target else test
    elif name:
        raise BadInput(f"{file} is no suite file, so it has no case {name!r}. Leave out the part from :: on.")
    elif path.is_dir():
        yield from _in_folder(path, options, files, set())
    else:
        yield path, model_test(path, None, options)


def _narrowed(test: Test, target: str) -> Test:
    """The case on the one of its own runtimes that pytest's id has in brackets."""
    own = [str(runtime) for runtime in test.runtimes([])]
    if target not in own:
        raise BadInput(
            f"[{target}] is not one of the runtimes of {test.id} ({', '.join(own)}). "
            "Drop the brackets, and choose with --runtime and --device."
        )
    return test if own == [target] else replace(test, case=replace(test.case, runtimes=[target]))


def _in_folder(folder: Path, options: UserOptions, files: dict[str, SuiteFile], seen: set[Path]) -> Iterator[_Located]:
    if folder.resolve() in seen:  # a link back to a parent
        return
    seen.add(folder.resolve())
    with explained("read", folder):
        entries = sorted(entry for entry in folder.iterdir() if not entry.name.startswith((".", "__")))
    if model := folder_model(folder, entries):
        yield folder, model_test(model, folder, options)
        if any(entry.name.startswith("test_data_set_") for entry in entries):
            return
    for entry in entries:
        if entry.is_dir():
            yield from _in_folder(entry, options, files, seen)
        elif format_of(entry):
            if entry != model:
                yield entry, model_test(entry, None, options)
        elif is_suite_file(entry):
            yield from ((entry, test) for test in _loaded(entry, files).tests())
