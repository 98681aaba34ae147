import csv
import io
import json
import random

import pytest

import opgold
from opgold.errors import BadInput
from opgold.report import writers
from opgold.report.plain_text import csv_text
from support.reports import ISSUE, KNOWN, WRONG, build, differs, placed, result, timed, write_run
from support.runs import run_opgold


@pytest.fixture
def run(tmp_path):
    return write_run(tmp_path / "run.jsonl", result("a"), result("b", **KNOWN), result("c"))


def cases(report):
    return sorted(record.case for record in report.current)


def test_a_last_line_cut_anywhere_costs_only_that_line(run):
    whole = run.read_bytes().replace(b'"c"', '"ç"'.encode())
    last = whole.rindex(b"\n", 0, -1) + 1
    for length in (last + 1, whole.index("ç".encode()) + 1, len(whole) - 2):
        run.write_bytes(whole[:length])
        report = build(run)
        assert cases(report) == ["a", "b"]
        assert report.warnings == [f"{run}: its last line, 3, is cut short or is no result, and is left out."]


def test_a_repeated_and_a_copied_file_each_cost_a_warning(run, tmp_path):
    (tmp_path / "copy.jsonl").write_bytes(run.read_bytes())
    done = run_opgold("report", run, "run.jsonl", "copy.jsonl", "--out", "out", cwd=tmp_path)
    assert done.status == 0, done.output
    rows = list(csv.DictReader(io.StringIO((tmp_path / "out/report.csv").read_text())))
    assert [(row["case"], row["role"]) for row in rows] == [("a", "current"), ("b", "current"), ("c", "current")]
    for text in (done.output, *((tmp_path / "out" / name).read_text() for name in ("report.html", "report.md"))):
        assert "run.jsonl is given twice" in text
        assert "3 of its records are duplicates" in text


def test_a_newer_format_is_refused_by_name(run, tmp_path):
    (tmp_path / "future.jsonl").write_text('{"format": 2, "subject": "unlike today"}\n')
    done = run_opgold("report", run, "future.jsonl", "--out", "out", cwd=tmp_path)
    assert done.status == 2
    assert "future.jsonl has format 2; this opgold reads up to 1" in done.output
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("content", "complaint"), [(None, "Cannot read"), (b"\x89PNG\xff\n[1]\n", "no results")])
def test_a_file_without_results_is_bad_input(tmp_path, content, complaint):
    if content is not None:
        (tmp_path / "run.jsonl").write_bytes(content)
    with pytest.raises(BadInput, match=complaint):
        build(tmp_path / "run.jsonl")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_that_an_editor_saved_are_read(run, encoding):
    run.write_bytes(run.read_text().replace("\n", "\r\n\r\n").encode(encoding))
    report = build(run)
    assert (cases(report), report.warnings) == (["a", "b", "c"], [])


def test_the_fields_that_the_format_promises_are_enough(tmp_path):
    bare = {"format": 1, "case": "a", "runtime": "luci", "version": None, "device": "host", "stage": "run"}
    for name, fields in {"z-old": {"outcome": "ok", "verdict": "pass"}, "a-new": WRONG}.items():
        (tmp_path / name).write_text(json.dumps(bare | fields))
    report = build(tmp_path / "z-old", tmp_path / "a-new")
    assert [(change.before.verdict, change.after.verdict) for change in report.changes] == [("pass", "regressed")]
    assert all(path.stat().st_size for path in writers.write_all(report, tmp_path))


def test_no_value_in_any_field_harms_the_other_records(tmp_path):
    tags = {"operator": "Pad", "network": "N", "dtype": "int8", "samples": 5, "reported_s": [1, 2], "reported_in": "N"}
    rich = result(issue=ISSUE, notes=["n"], log="l", **KNOWN, **timed(1), **placed(2, 1), max_error=1.0)
    rich |= {"tags": tags | {"conformance": True, "operators": ["Pad"]}, "measures": {"first_run_s": 1.0}}
    rich |= {"details": {"operators": {"PAD": 1}}, "planned": 3, "faults": ["Idle."], **differs("nan", node="n")}
    rich |= {"claim": {"parts": {"onnxruntime": 2}, "holds": ["onnxruntime"], "also_in": ["b.py"], "timed": True}}
    chance, records = random.Random(0), [result("sound")]
    for number in range(1500):
        record = holder = json.loads(json.dumps(rich | {"case": f"case-{number}"}))
        record |= {"outcome": "ok", "verdict": "pass"} if number % 2 else {}
        record["tags"] |= {"operator": f"Op{number}", "network": f"Net{number}"}
        key = chance.choice([*record, *["tags", "placement", "timing", "claim", "mismatches"] * 5])
        while holder[key] and isinstance(holder[key], dict | list) and chance.random() < 0.8:
            holder = holder[key]
            key = chance.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
        holder[key] = chance.choice([None, 0, -1.5, float("nan"), True, "", "\ud800", [], [[]], {}, {"a": None}])
        records.append(record)
    report = build(write_run(tmp_path / "run.jsonl", *records))
    writers.write_all(report, tmp_path)
    assert "sound" in cases(report)
    assert "as damaged" in report.warnings[0]


def test_load_results_gives_one_typed_row_for_each_record(run, tmp_path):
    write_run(tmp_path / "deeper/timed.jsonl", result("d", "1.10", emulated=True, **timed(1.5), **placed(3, 1)))
    frame = opgold.load_results(tmp_path).set_index("case")
    assert frame["verdict"].to_dict() == {"a": "pass", "b": "known", "c": "pass", "d": "pass"}
    assert frame.loc["d", ["version", "timing_ratio", "fallback_nodes", "emulated"]].tolist() == ["1.10", 1.5, 1, True]
    assert frame["observed"].all()
    assert frame["message"].isna().sum() == 3
    assert frame["time"].dt.year.eq(2030).all()
    with pytest.warns(UserWarning, match="given twice"):
        assert len(opgold.load_results([run, str(run)])) == 3
    assert opgold.load_results([]).columns.tolist() == opgold.load_results(run).columns.tolist()
    assert opgold.load_results(run).dtypes.equals(opgold.load_results(tmp_path).dtypes)


def test_no_cell_of_the_csv_is_a_formula(tmp_path):
    texts = ["=1+1", "+1", "-2+3", "@SUM(A1)", "\t=1", " =1", "\r=1"]
    records = [result(text, title=text, max_error=-1.0, **WRONG | {"message": text}) for text in texts]
    records.append(result('plain,"=1"\r=2\n=3'))
    report = build(write_run(tmp_path / "run.jsonl", *records))
    *rows, plain = csv.DictReader(io.StringIO(csv_text(report.tidy()), newline=""))
    assert [(row["case"], row["message"], row["title"]) for row in rows] == [(f"'{text}",) * 3 for text in texts]
    assert (plain["case"], rows[0]["max_error"]) == ('plain,"=1"\r=2\n=3', "-1.0")
