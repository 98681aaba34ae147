"""Turns what a Python caller gives into tests."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import onnx

from opgold.errors import BadInput
from opgold.formats.torch.model import Torch, is_module
from opgold.sources.file_cases import as_checked
from opgold.sources.paths import Found, find_tests
from opgold.sources.tests import Test, case_test
from opgold.sources.user_models import UserOptions, check_options, model_tests
from opgold.suite.case import Case, Model, Suite

Checkable = str | os.PathLike[str] | onnx.ModelProto | Model | Case | Suite


def find_in_objects(given: Checkable | Sequence[Checkable], options: UserOptions) -> Found:
    items = list(given) if isinstance(given, list | tuple) else [given]
    if not items:
        raise BadInput("There is nothing to check. Give a path, a model, a Case or a Suite.")
    found = find_tests([os.fspath(each) for each in items if isinstance(each, str | os.PathLike)], options, check=False)
    others = [each for each in items if not isinstance(each, str | os.PathLike)]
    tests = [*found.tests, *(options.applied_to(test) for each in others for test in _tests(each, options))]
    check_options(tests, options)
    return replace(found, tests=list(_told_apart(tests)))


def _told_apart(tests: list[Test]) -> Iterator[Test]:
    """A model in memory has no name of its own, and two cases may share one."""
    seen: Counter[str] = Counter()
    for test in tests:
        seen[test.id] += 1
        yield test if seen[test.id] == 1 else replace(test, id=f"{test.id}-{seen[test.id]}")


def _tests(given: object, options: UserOptions) -> list[Test]:
    if isinstance(given, Suite):
        if not given.cases:
            raise BadInput("This Suite has no case, so it could never fail. Add one.")
        return [
            as_checked(case_test(case, suite=given, needs_golden=True, may_skip=True, has_source=True))
            for case in given.cases
        ]
    if isinstance(given, Case):
        return [as_checked(case_test(given, suite=Suite(cases=[given]), needs_golden=True, has_source=True))]
    given = Torch(given) if is_module(given) else given
    if isinstance(given, onnx.ModelProto | Model):
        return model_tests(given, None, options)
    raise BadInput(
        f"opgold cannot check a {type(given).__name__}. Give a path, an onnx.ModelProto, Onnx(...), "
        "a PyTorch module, a Case or a Suite."
    )
