"""The page in Chromium, built from real runs wherever they can show the point."""

import sys
from xml.etree import ElementTree

import pytest

from opgold.devices import find_device
from opgold.errors import Unavailable
from opgold.report import writers
from support.needs import need
from support.pages import overflows, texts
from support.reports import ISSUE, KNOWN, SKIPPED, WRONG, build, differs, result, timed, write_run
from support.runs import run_opgold, run_pytest

BROKEN_IN_1_22 = "suites/ort/pad_max_pool_fusion.py::negative-inputs"
RIGHT_IN_BOTH = "suites/ort/max_pool_ceil_extra_window.py::window-in-padding"


@pytest.mark.skipif(sys.platform != "linux", reason="qemu-user runs only on Linux")
def test_real_runs_on_two_releases_and_two_devices(show, tmp_path):
    try:
        find_device("arm64-a76").connect()
    except Unavailable as missing:
        need(False, str(missing))
    for name, runtime in (("new", "onnxruntime"), ("old", "onnxruntime==1.22.1")):
        where = ("--device", "host", "--device", "arm64-a76", "--results", tmp_path / f"{name}.jsonl")
        done = run_opgold("check", BROKEN_IN_1_22, RIGHT_IN_BOTH, "--runtime", runtime, *where)
        assert done.status == 0, done.output
    assert run_opgold("report", "new.jsonl", "--baseline", "old.jsonl", cwd=tmp_path).status == 0
    assert "| 0 | 2 | 0 | 0 | 0 |" in (tmp_path / "reports/latest/report.md").read_text()
    assert run_opgold("report", "old.jsonl", "new.jsonl", "--out", ".", cwd=tmp_path).status == 1

    page = show()
    assert texts(page, "h1") == ["✕ 2 regressions"]
    assert texts(page, ".moves")[0].endswith("→ 1.22.1")
    assert texts(page, ".change .case") == [BROKEN_IN_1_22]
    assert texts(page, "#folders .mark") == ["● known wrong", "● known wrong emulated", "✓ pass", "≈ pass emulated"]
    assert not overflows(page)

    page.select_option("#place", "arm64-a76")
    assert texts(page, ".step .where") == ["onnxruntime on arm64-a76"]
    page.fill("#search", "issues/24737")
    assert texts(page, ".issue strong") == ["microsoft/onnxruntime#24737"]
    assert texts(page, "#folders .mark") == ["● known wrong emulated"]
    page.click("#folders td button")
    mismatch, *_, rerun = texts(page, "dialog pre")
    assert mismatch.startswith("y: 12 of 16 differ")
    assert rerun == f"opgold check {BROKEN_IN_1_22} --runtime onnxruntime==1.22.1 --device arm64-a76"


def test_junit_carries_the_issue_and_the_verdict_and_the_page_the_coverage(show, tmp_path):
    chosen = ["suites/ort/split_omitted_outputs.py", "suites/luci/operators.py", "-k", "split_omitted or ArgMax"]
    runtimes = ["--runtime", "onnxruntime", "--runtime", "litert:xnnpack"]
    done = run_pytest(*chosen, *runtimes, f"--junitxml={tmp_path}/junit.xml")
    assert done.status == 0, done.output
    cases = ElementTree.parse(tmp_path / "junit.xml").iter("testcase")
    found = [{each.get("name"): each.get("value") for each in case.iter("property")} for case in cases]
    assert [(each["issue"], each["verdict"]) for each in found] == [(r["issue"], r["verdict"]) for r in done.records]
    assert {each["verdict"] for each in found} == {"known", "pass"}

    page = show(build(write_run(tmp_path / "run.jsonl", *done.records)))
    assert "○ not run Samsung/ONE#1157" in texts(page, ".issue")[-1]  # litert's passes say nothing of luci
    page.locator("#coverage").get_by_role("img", name="fell back").first.click()
    assert texts(page, "dialog dd")[0].startswith("XNNPACK left ARG_MAX")


def test_no_other_cell_reads_like_a_pass_on_a_device(show, tmp_path):
    kinds = [{}, {"emulated": True}, SKIPPED | {"emulated": True}, {"observed": False}, KNOWN, WRONG | {"log": "A log"}]
    page = show(build(write_run(tmp_path / "run.jsonl", *(result(str(n), **own) for n, own in enumerate(kinds)))))
    expected = ["✕ wrong", "● known wrong", "○ not run", "✓ pass", "≈ pass emulated", "✓ pass read"]
    assert texts(page, "#folders .mark") == expected
    page.select_option("#show", "read")
    assert texts(page, "#folders .mark") == ["✓ pass read"]
    page.select_option("#show", "")
    page.click(".step button")
    assert texts(page, "dialog pre") == [WRONG["message"], "A log"]
    page.keyboard.press("Escape")
    page.fill("#search", "no such case")
    assert texts(page, "#changes p") == ["Nothing here matches the filter."]


def test_names_and_messages_stay_text(show, tmp_path):
    odd = "javascript:alert(1)//</script><img src=x onerror=alert(1)>\"'<!--{{7*7}}" + "w" * 80
    fields = dict.fromkeys(("runtime", "device", "title", "log", "advice", "rerun", "issue", "message"), odd)
    tags = {"operator": odd, "dtype": odd, "conformance": True, "operators": [odd]}
    page = show(build(write_run(tmp_path / "run.jsonl", result(odd, "1", tags=tags, **timed(1), **WRONG | fields))))
    assert page.locator("img, a:not([href^='#'])").count() == 0
    assert texts(page, ".change .case") == texts(page, "#folders tbody th") == [odd]
    assert not overflows(page)
    page.click(".step button")
    assert texts(page, "dialog pre") == [odd] * 3


def test_thousands_of_conformance_cases_are_summed_up_and_can_be_found(show, tmp_path):
    def case(number):
        tags = {"conformance": True, "operators": [f"Op{number % 100}", "Cast"]}
        return result(f"node/test_{number}_x", tags=tags, **(KNOWN if number % 500 == 7 else {}))

    page = show(build(write_run(tmp_path / "run.jsonl", *map(case, range(3000)))))
    assert texts(page, "#conformance tbody tr") == [
        "All cases ● 2,994 of 3,000",
        "Cast ● 2,994 of 3,000",
        "Op7 ● 24 of 30",
    ]
    assert page.evaluate("document.querySelectorAll('*').length") < 1500
    page.click(".folder > button")
    assert page.locator("#folders tbody tr").count() == 212
    page.fill("#search", "test_2999_")
    assert texts(page, "#folders tbody tr") == ["node/test_2999_x ✓ pass"]


def test_the_header_is_green_only_for_a_comparison_that_left_nothing_out(show, tmp_path):
    old, new = (write_run(tmp_path / f"{version}.jsonl", result("a", version)) for version in ("1.20.1", "1.21.1"))
    page = show(build(new, baseline=[old]))
    assert texts(page, "h1.good, .moves") == ["✓ No regression", "onnxruntime 1.20.1 → 1.21.1"]
    page = show(build(new))
    assert texts(page, "h1, .counts > *") == ["○ No unexpected failure", "1 Right", "0 Known failures", "0 Not run"]
    idle = write_run(
        tmp_path / "idle.jsonl", *(result("a", None, runtime=name, **SKIPPED) for name in ("luci", "coreml"))
    )
    page = show(build(new, idle, baseline=[old]))
    assert texts(page, "h1.wary") == ["! No regression, but 2 runtimes ran nothing"]
    assert texts(page, ".warnings li") == [f"Nothing ran on {name}. Needs a Mac." for name in ("coreml", "luci")]


@pytest.mark.parametrize(("records", "words"), [(0, "recorded nothing."), (2, "has only 2 of its 401 results.")])
def test_an_incomplete_run_says_so_first(show, tmp_path, records, words):
    run = write_run(tmp_path / "run.jsonl", *(result(str(number)) | {"planned": 401} for number in range(records)))
    page = show(build(run))
    assert texts(page, "h1.bad, h1 + ul") == ["✕ The run is incomplete", f"{run}: The run {words}"]


def test_a_failure_with_no_history_is_no_regression(show, tmp_path):
    page = show(
        build(write_run(tmp_path / "run.jsonl", result("model.onnx", **WRONG), result("b::c", issue=ISSUE, **WRONG)))
    )
    assert texts(page, "h1, .status") == ["✕ 2 unexpected failures", "✕ fails"]
    assert "regress" not in page.inner_text("body") + (tmp_path / "report.md").read_text()


def test_another_failure_is_shown_beside_the_old_one(show, tmp_path):
    log = "\x1b[1;31mIt failed\x1b[m\x07"
    now = KNOWN | {"message": "y: 2 are infinite", "log": log} | differs("infinity", cause="overflow", node="square")
    old = write_run(tmp_path / "old.jsonl", result(**KNOWN, **differs("values")))
    page = show(build(write_run(tmp_path / "new.jsonl", result(**now)), baseline=[old]))
    was = "wrong at compare (values): y: 1 of 4 differ"
    assert texts(page, ".message") == [f"Was {was}", "Now wrong at compare (infinity): y: 2 are infinite"]
    assert was in (tmp_path / "report.md").read_text()
    page.click(".step button")
    assert texts(page, "dialog pre") == ["y: 2 are infinite", was, "It failed\\x07"]
    assert "y: infinity, because the model overflows its own precision, first at square" in texts(page, "dialog dd")


def test_a_page_with_no_csv_beside_it_points_to_none(show, tmp_path):
    report = build(write_run(tmp_path / "run.jsonl", *(result(str(number), **WRONG) for number in range(300))))
    with_csv, without = writers.html(report, 0), writers.html(report, 0, csv=False)
    assert ["CSV" in text for text in (with_csv, without)] == [True, False]
    (tmp_path / "report.html").write_text(without)
    page = show()
    page.click(".step button")
    assert texts(page, "dialog dd") == ["Left out to keep this page small."]


def test_show_more_hands_the_focus_to_what_it_shows(show, tmp_path):
    cases = [f"{folder:02}/{number:02}" for folder in range(16) for number in range(13)]
    page = show(build(write_run(tmp_path / "run.jsonl", *map(result, cases))))
    for button, case in ((".folder > button", "00/12"), ("#folders > button", "15/00")):
        page.locator(button).first.press("Enter")
        assert page.evaluate("document.activeElement.dataset.case") == case
