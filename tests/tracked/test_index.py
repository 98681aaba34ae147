"""The package's index says what the suites say."""

from opgold.sources.paths import find_tests
from opgold.tracked.index import INDEX, index_text
from support.runs import ROOT


def test_the_index_is_as_the_suites_would_write_it(monkeypatch):
    monkeypatch.chdir(ROOT)
    fresh = index_text(find_tests(["suites"]).tests).splitlines()
    assert INDEX.read_text(encoding="utf-8").splitlines() == fresh, "Run `python tools/update_index.py`."


def test_the_index_stays_small():
    assert INDEX.stat().st_size < 300_000
