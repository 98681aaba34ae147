"""The table of reports/README.md, from real runs."""

import json
import runpy

import pytest

from opgold.report.contents import Report
from opgold.report.inputs import pair_files
from support.runs import ROOT, run_pytest

SUITE = '''"""In `a|b*c`, {name} is *wrong* <here>."""

from opgold import Case, Known, Onnx, Requires, Suite

ABSENT = Requires("a flux capacitor", lambda on: False)
known = Known("onnxruntime", outcome="wrong")
case = Case("negated", Onnx("y = Neg(x)"), inputs={{"x": [1.0]}}, expected={{"y": [1.0]}}, known=known, {more})
suite = Suite(issue={issue!r}, runtimes=["onnxruntime"], cases=[case])
'''


def rendered(folder):
    report = Report(pair_files([folder / "results.jsonl"], [], print))
    return runpy.run_path(str(ROOT / "tools/status_table.py"))["status_table"](report)


def test_only_what_was_seen_to_fail_is_counted(tmp_path):
    for name, issue, more in [
        ("seen", "https://github.com/onnx/onnx/issues/10", ""),
        ("skipped", "https://github.com/onnx/onnx/issues/9", "requires=ABSENT"),
        ("unreported", None, ""),
    ]:
        path = tmp_path / "suites" / f"{name}.py"
        path.parent.mkdir(exist_ok=True)
        path.write_text(SUITE.format(name=name, issue=issue, more=more))
    run = run_pytest("suites", "--opgold-results=results.jsonl", cwd=tmp_path, results=False)
    assert run.status == 0, run.output
    text = rendered(tmp_path)
    assert "1 public reports have been seen to fail on a real release, 1 of them in" in text
    rows = [line.strip("| ").split(" | ") for line in text.splitlines() if line.startswith("| [")]
    assert [(row[0].partition("]")[0], row[2].split()[0], row[3]) for row in rows] == [
        ("[onnx#9", "not", "not run"),
        ("[onnx#10", "onnxruntime", "reproduces"),
        ("[unreported", "onnxruntime", "reproduces"),
    ]
    assert rows[1][1] == r"In `a\|b*c`, seen is \*wrong\* \<here>."


def table_of(tmp_path, *results):
    """Each result is a case, a device, a release, a verdict and any other fields. The claim is of `claimed`."""
    lines = []
    for case, device, version, verdict, *more in results:
        record = {
            "format": 1,
            "case": f"suites/a.py::{case}",
            "issue": "https://github.com/onnx/onnx/issues/1",
            "title": "Wrong.",
            "runtime": "onnxruntime",
            "version": version,
            "device": device,
            "stage": "compare",
            "outcome": {"pass": "ok", "skipped": "unavailable", "error": "error"}.get(verdict, "wrong"),
            "verdict": verdict,
            "tracks_bug": True,
            "claim": {"parts": {"onnxruntime": 1}, "holds": ["onnxruntime"] if case == "claimed" else []},
            "run": "one",
            "time": "2026-01-01T00:00:00.000+00:00",
        }
        lines.append(json.dumps(record | dict(*more)) + "\n")
    (tmp_path / "results.jsonl").write_text("".join(lines))
    text = rendered(tmp_path)
    return text, next(line for line in text.splitlines() if line.startswith("| [")).strip("| ").split(" | ")[2:]


def sweep(verdicts, case="claimed", device="host", **fields):
    return [(case, device, f"1.{minor}.0", verdict, fields) for minor, verdict in enumerate(verdicts.split(), 1)]


@pytest.mark.parametrize(
    ("results", "cells"),
    [
        (sweep("pass known known"), ["onnxruntime 1.2.0 to 1.3.0", "reproduces"]),
        (sweep("skipped known known"), ["onnxruntime ≤1.2.0 to 1.3.0", "reproduces"]),
        (sweep("known pass known pass", fixed_in="1.4"), ["onnxruntime ≤1.1.0, 1.3.0", "fixed in 1.4.0"]),
        (sweep("known skipped pass", fixed_in="1.2"), ["onnxruntime ≤1.1.0", "fixed in 1.3.0"]),
        (sweep("known pass"), ["onnxruntime ≤1.1.0", "passes"]),
        (
            sweep("known pass", fixed_in="1.2") + sweep("known known", case="other"),
            ["onnxruntime ≤1.1.0 to 1.2.0", "partly fixed"],
        ),
        (
            sweep("known pass", fixed_in="1.2") + sweep("known known", device="arm64-a76"),
            ["onnxruntime ≤1.1.0; onnxruntime ≤1.1.0 to 1.2.0 on arm64-a76", "reproduces"],
        ),
        (
            sweep("known") + sweep("known", runtime="onnxruntime:unoptimised"),
            ["onnxruntime and onnxruntime:unoptimised ≤1.1.0", "reproduces"],
        ),
    ],
)
def test_a_row_promises_no_more_than_was_seen(tmp_path, results, cells):
    text, row = table_of(tmp_path, *results)
    assert row == cells
    assert "do not rely" not in text


def test_the_newest_release_that_ran_is_named(tmp_path):
    same = sweep("known known", runtime="onnxruntime:unoptimised")
    text, _ = table_of(tmp_path, *sweep("known pass skipped"), *same, *sweep("known", runtime="onnxruntime:qnn"))
    assert text.endswith("that were run: onnxruntime 1.2.0, onnxruntime:qnn 1.1.0.\n")


def test_a_build_that_does_not_tell_its_release_is_listed(tmp_path):
    """As luci's eval driver does not."""
    text, _ = table_of(tmp_path, *sweep("known", runtime="luci", version="unknown"))
    assert text.endswith("that were run: luci unknown.\n")


@pytest.mark.parametrize("verdicts", ["regressed pass", "changed pass", "error pass", "skipped skipped"])
def test_a_red_run_says_so_and_counts_nothing(tmp_path, verdicts):
    text, _ = table_of(tmp_path, *sweep(verdicts, fixed_in="1.2"))
    assert "do not rely on this table.**\n\n0 public reports" in text


def test_a_command_that_dies_before_it_records_anything_stops_the_update(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tools")
    measure = runpy.run_path(str(ROOT / "tools/update_status.py"))["measure"]
    monkeypatch.setitem(measure.__globals__, "commands", lambda: [["no_such_module", "--results"]])
    with pytest.raises(SystemExit, match="left as it was"):
        measure(tmp_path)
