"""A session is run more than once, and every run is held to the golden."""

import subprocess
import sys

import numpy as np
import pytest

from opgold import Case, Known, Onnx, OpgoldError, Session, check
from opgold.sources.tests import case_test
from opgold.suite.target import Runtime, Target
from opgold.summary import issue_status
from opgold.worker import runs
from opgold.worker.backend import Session as Loaded
from opgold.worker.job import Artifact, Job, Report
from support.models import write_folder
from support.runs import run_opgold, run_pytest, write_suite

CHAIN = "a = Abs(x)\nb = Neg(a)\ny = Exp(b)"


def negation(**fields):
    return Case("neg", Onnx("y = Neg(x)"), inputs={"x": [1.0, 2.0]}, expected={"y": [-1.0, -2.0]}, **fields)


def data_sets(folder, text="y = Neg(x)", count=3):
    for number in range(count):
        write_folder(folder, text, {"x": [1.0 + number, 2.0]}, data_set=number)
    return folder


def test_a_case_runs_twice_unless_it_says_otherwise(session):
    results = session.check([negation(), negation(repeat=1), negation(repeat=40)])
    assert [each.runs for each in results] == [{"made": count, "failed": 0} for count in (2, 1, 40)]
    assert session.check(negation(repeat=1), repeat=3)[0].runs["made"] == 3


def test_a_wrong_second_run_is_wrong_and_gives_its_own_outputs(fault):
    fault("second")
    twice, once = check([negation(), negation(repeat=1)])
    assert (twice.outcome, once.outcome) == ("wrong", "ok")
    assert "wrong in 1 of 2 runs, first in run 2" in twice.message
    assert twice.outputs["y"].tolist() == [0, -1]
    assert "rate=" not in twice.advice


def test_a_slow_case_runs_once_and_says_so(fault):
    fault("slow")
    (result,) = check(negation())
    assert (result.outcome, result.runs["made"]) == ("ok", 1)
    assert "it is slow" in result.notes[-1]


def test_data_sets_share_a_session(fault, tmp_path):
    fault("stale")
    (result,) = check(data_sets(tmp_path / "m"))
    assert (result.outcome, result.tags["data_set"]) == ("wrong", "test_data_set_1")
    assert result.runs == {"made": 6, "failed": 4}


@pytest.mark.parametrize(("name", "outcome"), [("abort", "crash"), ("refuse", "refused")])
def test_a_later_run_that_fails_names_its_data_set(fault, tmp_path, name, outcome):
    fault(name)
    (result,) = check(data_sets(tmp_path / "m"))
    assert (result.outcome, result.stage, result.tags["data_set"]) == (outcome, "run", "test_data_set_1")
    assert "It failed in run 2 of its session." in result.notes


def test_data_sets_that_cannot_share_a_session_are_still_all_checked(session, tmp_path):
    model = Onnx("y = Neg(x)", inputs={"x": "float[N]"})
    for number, (x, y) in enumerate([([1.0], [-1.0]), ([1.0, 2.0], [-1.0, -2.0]), ([3.0], [3.0])]):
        write_folder(tmp_path, model, {"x": x}, {"y": y}, data_set=number)
        (result,) = session.check(tmp_path, runtime="onnx.reference")
        if number == 1:
            assert (result.outcome, result.runs["made"]) == ("ok", 4)
            assert "Its data sets could not all share one session." in result.notes
    assert (result.outcome, result.tags["data_set"]) == ("wrong", "test_data_set_2")


def test_a_rare_failure_is_known_with_its_rate_and_fixed_only_by_many_clean_runs(fault):
    known = [Known("onnxruntime", outcome="wrong", mismatch="values", rate=0.1)]
    fault("tenth")
    with Session() as session:
        shown, unseen, new = session.check(
            [negation(known=known, repeat=30), negation(known=known), negation(repeat=30)]
        )
    assert (shown.outcome, shown.verdict, shown.runs) == ("wrong", "known", {"made": 30, "failed": 3})
    assert (unseen.outcome, unseen.verdict) == ("ok", "known")
    assert "--repeat 132" in unseen.message
    assert issue_status([unseen]) != "reproduces"
    assert new.advice.endswith("rate=0.03)")
    fault("none")
    results = check([negation(known=known, repeat=131), negation(known=known, repeat=132)])
    assert [each.verdict for each in results] == ["known", "fixed"]


def test_an_expectations_file_records_a_rate(fault, tmp_path):
    fault("tenth")
    folder, file = data_sets(tmp_path / "m", count=1), tmp_path / "known.toml"
    run_opgold("check", folder, "--repeat", 30, "--expectations", file, "--update-expectations")
    assert "rate = 0.03" in file.read_text()
    assert [(each.outcome, each.verdict) for each in check(folder, expectations=file)] == [("ok", "known")]


def test_pytest_repeats_and_its_rerun_command_does_too(fault, tmp_path):
    fault("third")
    case = 'Case("c", Onnx("y = Neg(x)"), inputs={"x": [1.0]}, expected={"y": [-1.0]})'
    write_suite(tmp_path, f"suite = Suite(cases=[{case}])")
    record = run_pytest("suites", "--opgold-repeat=3", cwd=tmp_path).record
    assert record["outcome"] == "wrong"
    assert "repeat=3" in record["rerun"]


@pytest.mark.parametrize("fields", [{"repeat": 0}, {"repeat": "2"}, {"threads": -1}, {"feedback_steps": 1.5}])
def test_a_bad_count_is_refused(fields):
    with pytest.raises(OpgoldError, match="takes a whole number"):
        negation(**fields)


def test_session_options_and_threads_reach_the_runtime(session):
    case = negation(options={"session_options": {"enable_mem_pattern": False}, "verbose": True}, threads=3)
    log = session.engine.run(case_test(case), Target(Runtime.parse("onnxruntime"))).log
    assert "enable_mem_pattern:0" in log
    assert "thread_pool_size: 3" in log
    (refused,) = session.check(negation(options={"session_options": {"execution_mode": "fast"}}))
    assert refused.bad_input
    assert "ORT_PARALLEL" in refused.message


def test_threads_that_cannot_be_set_are_not_passed_over(session):
    ignoring, taking = session.check(negation(), runtime=["onnx.reference", "onnxruntime"], threads=2)
    assert (ignoring.notes, taking.notes) == (
        ["opgold cannot set the threads of onnx.reference, so it chose its own."],
        [],
    )


def test_binding_serves_data_sets_of_changing_shapes(session, tmp_path):
    model = Onnx("y = Neg(x)", inputs={"x": "float[N]"})
    for number, x in enumerate([[1.0], [2.0], [3.0, 4.0]]):
        write_folder(tmp_path, model, {"x": x}, {"y": -np.float32(x)}, data_set=number)
    (result,) = session.check(tmp_path, options={"io_binding": True})
    assert (result.outcome, result.runs["made"], result.notes) == ("ok", 6, [])


class Viewing(Loaded):
    gives_away_outputs = True

    def run(self, inputs):
        return {"y": inputs["x"][::-1]}


class Reusing(Loaded):
    """As a backend may that was written for one run."""

    buffer = np.zeros(2)

    def run(self, inputs):
        self.buffer[:] = inputs["x"][::-1]
        return {"y": self.buffer}


@pytest.mark.parametrize("loaded", [Viewing, Reusing])
def test_a_backend_may_return_a_view_of_its_input_or_its_own_buffer(loaded):
    job = Job(Artifact("onnx"), {"x": np.array([1.0, 2.0])}, further=[{"x": np.array([3.0, 4.0])}], repeat=20)
    report = Report("ok", "run")
    runs.run_all(loaded(), job, report, lambda: None)
    assert (report.outputs["y"].tolist(), report.later[0]["y"].tolist()) == ([2, 1], [4, 3])
    assert report.later[1:] == [0, 1] * 19


@pytest.mark.parametrize(("name", "count", "flags"), [("third", 1, ["--repeat", 3]), ("stale", 2, [])])
def test_reduce_and_repro_keep_a_failure_of_a_later_run(fault, tmp_path, monkeypatch, name, count, flags):
    fault(name)
    small, bundle = tmp_path / "small", tmp_path / "bundle"
    reduced = run_opgold("reduce", data_sets(tmp_path / "m", CHAIN, count), "--out", small, "--runs", 2, *flags)
    assert reduced.status == 0, reduced.output
    assert "Exp" not in reduced.output.partition("operators:")[2]
    made = run_opgold("repro", small / "suite.py" if flags else small, "--out", bundle, "--runs", 2)
    assert made.status == 0, made.output
    assert "The script fails on" in made.output
    assert check(bundle / "suite.py" if flags else bundle)[0].outcome == "wrong"
    monkeypatch.setenv("LATER", "none")
    assert subprocess.run([sys.executable, bundle / "repro.py"], check=False).returncode == 0


def test_compare_runs_the_data_sets_in_one_session_too(fault, tmp_path):
    fault("stale")
    folders = data_sets(tmp_path / "a", "y = Abs(x)", 2), data_sets(tmp_path / "b", "a = Neg(x)\ny = Abs(a)", 2)
    done = run_opgold("compare", *folders)
    assert done.output.startswith("broke"), done.output
    assert done.records[1]["tags"] == {"data_set": "test_data_set_1"}
