"""Real releases of ONNX Runtime, installed from the user's package index on first use."""

import random
import shutil
from dataclasses import replace

import pytest
from packaging.version import Version

from opgold import Known, Onnx
from opgold.devices import environments
from opgold.engine.results import Result
from opgold.suite.outcomes import Observation, Outcome, Verdict
from opgold.suite.target import Runtime, Setting
from opgold.triage import strips
from opgold.triage.sweep import Point
from support.models import write_folder
from support.runs import ROOT, run_opgold, run_pytest
from support.verdicts import judged, suite_test

PAD = "suites/ort/pad_max_pool_fusion.py"


def test_the_suites_are_green_on_three_releases_one_of_them_before_numpy_2():
    flags = [f"--runtime=onnxruntime=={release}" for release in ("1.17.3", "1.22.1", "1.31.1")]
    run = run_pytest("suites/ort", *flags)
    assert run.status == 0, run.output
    numpy = {record["version"]: record["environment"]["numpy"][0] for record in run.records}
    assert numpy == {"1.17.3": "1", "1.22.1": "2", "1.31.1": "2"}


def test_a_refusal_that_ends_in_a_bracket_is_suggested_by_its_words(tmp_path):
    path = tmp_path / "suites/ort/quick_gelu_double.py"
    path.parent.mkdir(parents=True)
    path.write_text((ROOT / "suites/ort/quick_gelu_double.py").read_text().replace("QuickGelu(1)", "other words"))
    shutil.copytree(ROOT / "golden/ort/quick_gelu_double", tmp_path / "golden/ort/quick_gelu_double")
    run = run_opgold("sweep", path, "--runtime=onnxruntime", "--releases=1.22.1")
    assert 'the following type (tensor(double))")' in run.output


def test_a_sweep_corrects_a_known_range_and_goes_on_past_a_missing_release(tmp_path):
    path = tmp_path / PAD
    path.parent.mkdir(parents=True)
    path.write_text((ROOT / PAD).read_text().replace(">=1.17,<1.32", ">=1.20"))
    shutil.copytree(ROOT / "golden/ort", tmp_path / "golden/ort")
    run = run_opgold("sweep", path, "--runtime=onnxruntime", "--releases=1.17.3,1.17.9,1.22.1,1.31.1,1.32.0")
    assert "wrong 1.17.3, not run 1.17.9, wrong 1.22.1 to 1.31.1, ok 1.32.0" in run.output
    assert '- Known("onnxruntime>=1.20", outcome="wrong", mismatch="values")' in run.output
    assert '+ Known("onnxruntime>=1.17.3,<1.32.0", outcome="wrong", mismatch="values")' in run.output
    assert "only of 1.17.3, 1.17.9, 1.22.1, 1.31.1, 1.32.0" in run.output
    assert run.output.count("onnxruntime 1.17.9 does not exist") == 1
    assert "Nearest releases: 1.17.1, 1.17.3, 1.18.0" in run.output
    assert run.status == 2
    assert {r["version"]: r["outcome"] for r in run.records}["1.17.9"] == "unavailable"


def test_a_release_that_predates_the_opset_is_not_said_to_have_a_bug(tmp_path):
    write_folder(tmp_path / "m", Onnx("y = Relu(x)", opset=21), {"x": [1.0]})
    run = run_opgold("sweep", tmp_path / "m", "--runtime=onnxruntime", "--releases=1.17.3,1.22.1")
    assert run.status == 0
    assert "predates the opset 1.17.3, ok 1.22.1" in run.output


def test_with_no_golden_releases_are_grouped_by_their_outputs(tmp_path):
    text = """i = com.microsoft.Inverse(x) p = Pad(i, pads) y = MaxPool<kernel_shape=[2,2]>(p)"""
    model = Onnx(
        text, domains={"com.microsoft": 1}, outputs={"y": "float[1,1,3,3]"}, constants={"pads": [0, 0, 1, 1] * 2}
    )
    write_folder(tmp_path / "m", model, {"x": [[[[2.0, 0.0], [0.0, 1.0]]]]})  # on which they all agree
    write_folder(tmp_path / "m", model, {"x": [[[[1.0, -2.0], [-2.0, 1.0]]]]}, data_set=1)
    run = run_opgold("sweep", tmp_path / "m", "--runtime=onnxruntime", "--releases=1.17.3,1.22.1,1.32.0")
    assert "outputs #1 1.17.3, outputs #2 1.22.1, outputs #1 1.32.0" in run.output
    assert "outputs #2 against outputs #1: test_data_set_1: y: 8 of 9 differ" in run.output
    assert (run.status, {record["outcome"] for record in run.records}) == (1, {"unavailable"})


def test_a_release_whose_known_slowness_could_not_be_told_is_not_called_ok():
    result = Result("c", "onnxruntime", "1.20.0", "host", stage="time", outcome=Outcome.OK, verdict=Verdict.SKIPPED)
    point = Point(None, Version("1.20.0"), replace(result, timing=[{"conclusion": "inconclusive"}]), None)
    assert strips.strip([point]) == "inconclusive 1.20.0"


def test_a_swept_runtime_that_ran_nothing_is_red():
    run = run_opgold("sweep", PAD, "--runtime=onnxruntime", "--runtime=onnxruntime:nnapi", "--releases=1.22.1")
    assert run.status == 1
    assert "Nothing ran on the runtime onnxruntime:nnapi" in run.output


def test_pytest_stops_at_once_for_a_release_that_does_not_exist():
    run = run_pytest(PAD, "--runtime=onnxruntime==1.17.9")
    assert (run.status, run.records) == (4, [])
    assert "does not exist" in run.output


def test_a_users_own_interpreter_is_used_without_the_hosts_packages(tmp_path):
    (tmp_path / "onnxruntime.py").write_text("raise SystemExit('the path of the host leaked')")
    with environments.using(environments.release_for(Runtime.parse("onnxruntime==1.22.1")), print) as python:
        run = run_opgold("check", PAD, "--runtime", f"onnxruntime@{python}", env={"PYTHONPATH": tmp_path})
    assert (run.record["version"], run.record["verdict"]) == ("1.22.1", "known")


def points_for(known, outcomes):
    points = []
    for minor, outcome in outcomes.items():
        setting = Setting("onnxruntime", "", f"1.{minor}.0", "host", "linux", "x86_64", "test")
        result = judged(Observation(outcome, "run", "no"), known, setting)
        points.append(Point(suite_test(known), Version(setting.version), result, setting))
    return points


@pytest.mark.parametrize("seed", range(4))
def test_applying_the_corrections_makes_any_sweep_green_and_keeps_what_lies_outside_it(seed):
    draw = random.Random(seed)
    for _ in range(100):
        low, high = sorted(draw.sample(range(5, 25), 2))
        old = Known(f"onnxruntime>=1.{low}" + draw.choice(["", f",<1.{high}"]), outcome="wrong")
        choices = [Outcome.OK, Outcome.OK, Outcome.WRONG, Outcome.WRONG, Outcome.REFUSED, Outcome.UNAVAILABLE]
        outcomes = {minor: draw.choice(choices) for minor in range(10, 18)} | {10: draw.choice(choices[:4])}
        known = [old]
        for line in strips.corrections(points_for(known, outcomes)):
            (known.append if line[0] == "+" else known.remove)(eval(line[2:]))
        assert all(point.result.verdict.green for point in points_for(known, outcomes))
        if low < 9 and high > 10:
            assert points_for(known, {9: Outcome.WRONG})[0].result.verdict == "known"
