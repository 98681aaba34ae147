"""A case that is skipped here never looks at its golden, yet needs it on the machine where it runs."""

import pytest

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
