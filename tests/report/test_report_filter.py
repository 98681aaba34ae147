"""The page's filter, in Chromium: whatever is on view must speak of the results that were chosen."""

import pytest

from support.pages import texts
from support.reports import ISSUE, KNOWN, SKIPPED, WRONG, build, result, timed, write_run

RUNTIMES = ("litert", "luci", "onert")


@pytest.fixture
def page(show, tmp_path):
    """litert is right, luci never ran, and onert has one known failure and one new."""

    def run(name, failures):
        records = [result("suites/other.py::timed", runtime="litert", **timed(1))]
        for operator in ("Add", "Pad"):
            for runtime in RUNTIMES:
                fields = SKIPPED if runtime == "luci" else failures.get((operator, runtime), {})
                tags = {"operator": operator, "dtype": "int8", "conformance": True, "operators": [operator]}
                rerun = f"opgold check suites/ops.py::{operator} --runtime {runtime}"
                records.append(
                    result(f"suites/ops.py::{operator}", runtime=runtime, issue=ISSUE, tags=tags, rerun=rerun, **fields)
                )
        return write_run(tmp_path / f"{name}.jsonl", *records)

    known = {("Add", "onert"): KNOWN}
    return show(build(run("old", known), run("new", known | {("Pad", "onert"): WRONG})))


def test_badges_tallies_and_tables_follow_the_runtime(page):
    def seen():
        return texts(page, ".status:visible, .issue .aside:visible, .counts a b:visible, #coverage td .mark")

    assert seen() == ["1", "✕ fails", "2 pass, 1 known, 1 unexpected, 2 skipped", *"✓○●✓○●"]
    page.select_option("#runtime", "litert")
    assert seen() == ["0", "✓ passes", "2 pass", *"✓✓"]
    assert texts(page, "#conformance tbody tr") == ["All cases ✓ 2 of 2", "Add ✓ 1 of 1", "Pad ✓ 1 of 1"]
    assert [text.split()[0] for text in texts(page, "#coverage th[colspan]")] == ["litert"]
    page.select_option("#runtime", "luci")
    assert seen() == ["0", "○ not run", "2 skipped", *"○○"]
    page.select_option("#runtime", "")
    assert seen()[:2] == ["1", "✕ fails"]


def test_failing_narrows_every_section(page):
    page.select_option("#show", "failing")
    assert texts(page, ".strip > span") == ["onert on host (linux x86_64)"]
    assert texts(page, ".target td:nth-child(2)") == ["onert"]
    assert texts(page, "#timing p.unmatched") == ["Nothing here matches the filter."]
    page.select_option("#runtime", "litert")
    assert texts(page, "main article:visible, main tbody tr") == []


def test_none_failing_is_told_from_nothing_ran(page):
    page.select_option("#show", "failing")
    page.select_option("#runtime", "litert")
    assert texts(page, "output") == ["Failing: none of 3 results (3 pass)."] * 2
    page.select_option("#runtime", "luci")
    assert texts(page, "output") == ["Nothing ran here, so nothing is known: 2 not run."] * 2


@pytest.mark.parametrize("words", ["#7", "acme/runtime#7", ISSUE, "PAD onert", "4 differ"])
def test_what_the_page_prints_finds_the_regression(page, words):
    page.fill("#search", words)
    assert texts(page, ".change .case") == ["suites/ops.py::Pad"]
    assert texts(page, ".issue strong") == ["acme/runtime#7"]
    assert "✕ wrong" in texts(page, "#folders .mark")
    assert texts(page, ".timing") == []


def test_back_restores_the_choices_and_what_they_show(page):
    def seen():
        return page.input_value("#runtime"), page.input_value("#search"), texts(page, "#folders .mark")

    page.select_option("#runtime", "onert")
    page.fill("#search", "Add")
    chosen = ("onert", "Add", ["● known wrong"])
    page.goto("about:blank")
    page.go_back()
    assert seen() == chosen
    page.click("nav a[href='#matrix']")
    assert seen() == chosen
    page.select_option("#runtime", "luci")
    page.go_back()
    assert seen() == chosen


def test_a_release_can_be_looked_up(show, tmp_path):
    history = {"1.20.0": {}, "1.21.0": KNOWN, "1.22.0": KNOWN, "1.22.1": KNOWN, "1.23.0": KNOWN, "1.32.0": {}}
    rerun = "opgold check a --runtime onnxruntime"
    records = [result("a", version, issue=ISSUE, rerun=rerun, **fields) for version, fields in history.items()]
    page = show(build(write_run(tmp_path / "sweep.jsonl", *records)))
    assert texts(page, "#folders .mark") == ["✓ pass"]
    page.fill("#search", f"{ISSUE}/#issuecomment-1, 1.22.1")
    pasted = texts(page, "#matches")
    page.fill("#search", "#7 1.22.1")
    assert texts(page, "#matches") == pasted
    assert texts(page, ".strip .mark:visible, #folders .mark") == ["● wrong 1.22.1", "● known wrong"]
    page.click("#folders td button")
    assert texts(page, "dialog pre")[-1] == f"{rerun}==1.22.1"
    page.keyboard.press("Escape")
    page.fill("#search", "onnxruntime==1.22")
    assert texts(page, ".strip .mark") == ["● wrong 1.22.0, 1.22.1"]
    page.fill("#search", "#7 1.2")
    assert texts(page, "#matches") == ["No result matches the filter."]
    page.fill("#search", "")
    assert texts(page, ".strip .mark") == ["✓ ok 1.20.0", "● wrong 1.21.0 to 1.23.0 (4)", "✓ ok 1.32.0"]


def test_a_strip_is_not_green_where_cases_were_skipped(show, tmp_path):
    records = result("a", issue=ISSUE), result("b", issue=ISSUE, **SKIPPED)
    assert texts(show(build(write_run(tmp_path / "run.jsonl", *records))), ".strip .mark") == ["○ partly run 1.2"]
