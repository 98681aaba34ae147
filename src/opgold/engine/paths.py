"""Turns each PATH of a command into its cases."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from opgold.engine.subjects import Subject
from opgold.engine.suite_files import load_suite_file, locate, shown
from opgold.engine.user_models import UserOptions, check_names, folder_model, model_subject
from opgold.errors import BadInput
from opgold.files import explained
from opgold.formats import format_of
from opgold.suite_source import is_suite_file

_Found = tuple[Path, Subject]  # with the file that it is in


def find_subjects(paths: Sequence[str], options: UserOptions | None = None) -> list[Subject]:
    """Each case once, however many of the paths lead to it."""
    options = options or UserOptions()
    subjects: dict[str, _Found] = {}
    for text in paths:
        found = list(_in_argument(text, options))
        if not found:
            raise BadInput(f"{text} holds no case. Give a model file, a folder with model.onnx, or a suite file.")
        for file, subject in found:
            first_file, first = subjects.setdefault(subject.id, (file, subject))
            if first is subject:
                continue
            if first_file.resolve() != file.resolve():
                raise BadInput(
                    f"{shown(first_file)} and {shown(file)} both have the case {subject.id}, so their results could "
                    "not be told apart. Run them one at a time, or rename one."
                )
            if first.case.runtimes != subject.case.runtimes:  # they were narrowed to different runtimes
                both = dict.fromkeys(str(runtime) for each in (first, subject) for runtime in each.runtimes([]))
                subjects[subject.id] = file, replace(first, case=replace(first.case, runtimes=list(both)))
    chosen = [subject for _, subject in subjects.values()]
    check_names(chosen, options)
    return chosen


def _in_argument(text: str, options: UserOptions) -> Iterator[_Found]:
    file, _, name = (text, "", "") if os.path.exists(text) else text.partition("::")
    path = locate(file)
    if not file or not os.path.lexists(path):
        raise BadInput(f"{file!r} does not exist. Check the path.")
    if path.suffix == ".py" and not path.is_dir():
        suite_file = load_suite_file(path)
        name, _, target = name.partition("[")
        chosen = suite_file.suite.case(name) if name else None
        for subject in suite_file.subjects():
            if chosen in (None, subject.case):
                yield path, _narrowed(subject, target.removesuffix("]")) if target else subject
    elif name:
        raise BadInput(f"{file} is no suite file, so it has no case {name!r}. Leave out the part from :: on.")
    elif path.is_dir():
        yield from _in_folder(path, options, set())
    else:
        yield path, model_subject(path, None, options)


def _narrowed(subject: Subject, target: str) -> Subject:
    """The case on the one of its own runtimes that pytest's id has in brackets."""
    own = [str(runtime) for runtime in subject.runtimes([])]
    if target not in own:
        raise BadInput(
            f"[{target}] is not one of the runtimes of {subject.id} ({', '.join(own)}). "
            "Drop the brackets, and choose with --runtime and --device."
        )
    return subject if own == [target] else replace(subject, case=replace(subject.case, runtimes=[target]))


def _in_folder(folder: Path, options: UserOptions, seen: set[Path]) -> Iterator[_Found]:
    if folder.resolve() in seen:  # a link back to a parent
        return
    seen.add(folder.resolve())
    with explained("read", folder):
        entries = sorted(entry for entry in folder.iterdir() if not entry.name.startswith((".", "__")))
    if model := folder_model(folder, entries):
        yield folder, model_subject(model, folder, options)
        if any(entry.name.startswith("test_data_set_") for entry in entries):
            return
    for entry in entries:
        if entry.is_dir():
            yield from _in_folder(entry, options, seen)
        elif format_of(entry):
            if entry != model:
                yield entry, model_subject(entry, None, options)
        elif is_suite_file(entry):
            yield from ((entry, subject) for subject in load_suite_file(entry).subjects())
