"""A run that did not finish well makes the report red, for as long as the report rests on it."""

import os

import pytest

from opgold.errors import BadInput
from opgold.report.rerun import rerun_command
from opgold.report.writers import write_all
from support.reports import SKIPPED, WRONG, build, changes, result, write_run
from support.runs import run_opgold, run_pytest, write_suite

IDLE = "Nothing ran on the runtime luci."


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Writes a run into pytest's folder. `planned` is by default the number of its cases."""
    monkeypatch.chdir(tmp_path)

    def write(name, cases, planned=None, faults=(), folder="reports/runs", **fields):
        records = [result(case, **fields) | {"planned": len(cases) if planned is None else planned} for case in cases]
        records[-1:] = [record | ({"faults": faults} if faults else {}) for record in records[-1:]]
        return write_run(tmp_path / folder / f"{name}.jsonl", *records)

    return write


@pytest.mark.parametrize(
    ("cases", "more", "words"),
    [
        ("ab", {"planned": 401}, "The run has only 2 of its 401 results."),
        ("ab", {"planned": 0}, "The run was cut short after 2 of its results."),
        ("ab", {"faults": [IDLE]}, IDLE),
        ("", {}, "The run recorded nothing."),
    ],
)
def test_each_way_to_be_incomplete_is_red_alone_and_among_shards(run, cases, more, words):
    cut, whole = run("cut", cases, folder="shards", **more), run("whole", "yz", folder="shards")
    for report in (build(cut), build(cut, whole), build(cut.parent, partial=True), build(cut.parent, baseline=[whole])):
        assert (report.red, report.incomplete) == (True, [f"{cut}: {words}"])
        assert report.headline.startswith("The run is incomplete")
    assert not build(whole).red


def test_a_first_record_that_was_cut_short_is_no_record(run):
    path = run("cut", "a")
    path.write_bytes(path.read_bytes()[:50])
    assert build(path).incomplete == [f"{path}: The run recorded nothing."]


def test_a_run_that_died_before_its_first_record_hides_the_older_ones(run):
    old = run("1", "ab")
    os.utime(run("2", ""), (2e9, 2e9))  # later than any record here
    assert (build().red, build(old).red) == (True, False)


@pytest.mark.parametrize(
    ("cases", "more"),
    [("a", {"planned": 2}), ("", {}), ("x", {"faults": [IDLE], "runtime": "luci", **SKIPPED})],
)
def test_a_later_complete_run_supersedes_it(run, cases, more):
    cut = run("1", cases, **more)
    os.utime(cut, (0, 0))
    assert build().red
    run("2", "ab")
    assert (build().red, build(cut).red) == (False, True)


def test_a_later_run_of_other_cases_does_not(run):
    run("1", "a", planned=2), run("2", "z")
    assert build().headline == "The run is incomplete"


def test_a_killed_run_in_between_does_not_hide_a_lost_case(run):
    run("1", "abc"), run("2", "a", planned=3), run("3", "ab")
    assert changes(build()) == {("c", "no longer ran", True)}


def test_an_incomplete_baseline_costs_a_warning(run):
    old, new = run("old", "a", planned=2), run("new", "ab")
    report = build(new, baseline=[old])
    assert (report.red, report.mood) == (False, "wary")
    assert report.warnings[0].startswith("The baseline is incomplete")
    assert build(run("worse", "ab", **WRONG), baseline=[old]).headline == "1 regression and 1 unexpected failure"


SUITE = """
import os

def die(x):
    os.kill(os.getpid(), 9)

def relu(name, expected, **fields):
    return Case(name, Onnx("y = Relu(x)"), inputs={"x": [1.0]}, expected=expected, **fields)

RIGHT = {"y": [1.0]}
suite = Suite(cases=[relu("first", RIGHT), relu("second", RIGHT), relu("fatal", die)])
"""


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], " of its 3 results"),
        (["-n1", "--max-worker-restart=0"], "An xdist worker died."),
        (["-k", "first", "broken", "--continue-on-collection-errors"], "could not be collected."),
        (["broken"], "recorded nothing"),
        (["-k", "fatal"], "recorded nothing"),
        (["-k", "first", "--opgold-runtime=onnxruntime", "--opgold-runtime=luci"], IDLE),
    ],
)
def test_the_report_of_a_real_run_that_went_wrong_is_red(tmp_path, arguments, words):
    write_suite(tmp_path, SUITE)
    write_suite(tmp_path / "broken", "suite = Suite(cases=[1])", "other")
    write_run(tmp_path / "r.jsonl", result("of an earlier run"))
    no_luci = {"OPGOLD_LUCI": tmp_path / "absent"}
    assert run_pytest("suites", *arguments, "--opgold-results=r.jsonl", cwd=tmp_path, results=False, env=no_luci).status
    done = run_opgold("report", "r.jsonl", cwd=tmp_path)
    assert (done.status, done.output.startswith("The run is incomplete"), words in done.output) == (1, True, True), (
        done.output
    )


OUTSIDE_ANY_RECORD = """
@pytest.fixture
def leaky():
    yield
    raise OSError("in teardown")

def test_plain():
    assert False

def test_torn_down(opgold_target, leaky):
    opgold_target.run(relu("it", RIGHT))

@pytest.mark.xfail(strict=True)
def test_strict(opgold_target):
    opgold_target.run(relu("it", RIGHT))

def test_wrong(opgold_target):
    opgold_target.run(relu("it", {"y": [2.0]}))
"""


def test_a_failure_that_no_record_shows_is_a_fault_of_the_run(tmp_path):
    write_suite(tmp_path, SUITE + OUTSIDE_ANY_RECORD)
    (tmp_path / "test_unrelated.py").write_text("def test_unrelated():\n    assert False\n")
    done = run_pytest("-k", "not fatal", cwd=tmp_path)
    names = ["test_plain", "test_torn_down[onnxruntime]", "test_strict[onnxruntime]"]
    assert done.records[-1]["faults"] == [f"suites/example.py::{name} failed." for name in names]


def test_goldens_that_an_xdist_worker_could_not_store_are_a_fault(tmp_path):
    write_suite(tmp_path, 'suite = Suite(cases=[Case("a", Onnx("y = Relu(x)"), inputs={"x": [1.0]})])')
    (tmp_path / "golden").write_text("in the way")
    done = run_pytest("suites", "-n1", "--opgold-update-golden", cwd=tmp_path)
    assert (done.status, done.record["faults"][0].startswith("The goldens were not all stored")) == (1, True)


def test_an_xdist_worker_that_dies_before_any_result_leaves_an_incomplete_run(tmp_path):
    write_suite(tmp_path, SUITE)
    assert run_pytest("suites", "-n1", "-k", "fatal", "--max-worker-restart=0", cwd=tmp_path, results=False).status
    assert build(tmp_path / "reports/runs").headline == "The run is incomplete"


@pytest.mark.parametrize("name", ["report.html", "report.md", "report.csv"])
def test_only_an_earlier_report_is_replaced(run, tmp_path, name):
    report = build(run("1", "a"))
    written = write_all(report, tmp_path / "out")
    assert write_all(report, tmp_path / "out") == written
    (tmp_path / name).write_text("My notes on opgold")
    with pytest.raises(BadInput, match=f"{name} is not a report of opgold's"):
        write_all(report, tmp_path)
    assert {file.name: file.read_text() for file in tmp_path.glob("report.*")} == {name: "My notes on opgold"}


@pytest.mark.parametrize(
    ("runtime", "version", "stored", "shown"),
    [
        (
            "onnxruntime",
            "1.22.1",
            "opgold check 'a b' --runtime onnxruntime --device x",
            "opgold check 'a b' --runtime onnxruntime==1.22.1 --device x",
        ),
        (
            "coreml:emulated",
            "9.0",
            "pytest 's.py::t[coreml:emulated-conv]' --opgold-runtime coreml:emulated",
            "pytest 's.py::t[coreml:emulated==9.0-conv]' --opgold-runtime coreml:emulated==9.0",
        ),
        ("onnxruntime", "1.22.1", "opgold check a --runtime onnxruntime==1.22.1", None),
        ("onnxruntime", "1.22.1", "opgold check a --runtime onnxruntime@build/python", None),
        ("onnxruntime", "1.33.0.dev1", "opgold check a --runtime onnxruntime", None),
        ("luci", "1.30.0", "opgold check a --runtime luci", None),
    ],
)
def test_an_older_rerun_command_gets_its_release(run, runtime, version, stored, shown):
    (record,) = build(run("r", "a", runtime=runtime, version=version, rerun=stored)).current
    assert rerun_command(record) == (shown or stored)


def test_a_converters_results_reach_the_report(tmp_path):
    run_opgold("check", "suites/converters/quantise_bias_overflow.py", "--results", tmp_path / "r.jsonl")
    done = run_opgold("report", "r.jsonl", cwd=tmp_path)
    assert (done.status, "3 ran" in done.output) == (0, True), done.output
