"""A case that is skipped here never looks at its golden, yet needs it on the machine where it runs."""

import pytest

from opgold import Refusal
from opgold.engine import goldens
from opgold.engine.core import Engine
from opgold.sources.paths import find_tests
from support.runs import ROOT


@pytest.mark.parametrize("folder", sorted(path.name for path in (ROOT / "golden").iterdir()))
def test_every_case_has_a_fresh_golden_even_if_it_cannot_run_here(folder):
    stored = [test for test in find_tests([str(ROOT / "suites" / folder)]).tests if test.has_stored_golden]
    assert stored
    with Engine() as engine:
        assert all(goldens.find(test, engine.harness).outputs for test in stored)


def test_every_known_wrong_result_says_how_it_is_wrong():
    tests = find_tests([str(ROOT / "suites")]).tests
    wrong = [(test, entry) for test in tests for entry in test.case.known if entry.outcome == "wrong"]
    assert wrong
    # A case that must be refused has no golden to differ from.
    assert not [test.id for test, entry in wrong if not (entry.mismatch or isinstance(test.case.expected, Refusal))]
