"""The table of reports/README.md, from real runs."""

import runpy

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
    report = Report(pair_files([tmp_path / "results.jsonl"], [], print))
    text = runpy.run_path(str(ROOT / "tools/status_table.py"))["status_table"](report)
    assert "1 public reports have been seen to fail on a real release, 1 of them in" in text
    rows = [line.strip("| ").split(" | ") for line in text.splitlines() if line.startswith("| [")]
    assert [(row[0].partition("]")[0], row[2].split()[0], row[3]) for row in rows] == [
        ("[onnx#9", "not", "not run"),
        ("[onnx#10", "onnxruntime", "reproduces"),
        ("[unreported", "onnxruntime", "reproduces"),
    ]
    assert rows[1][1] == r"In `a\|b*c`, seen is \*wrong\* \<here>."
