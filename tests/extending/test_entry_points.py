"""Runtimes, formats and devices that other packages register, sound or broken."""

import shutil
import sys

import onnx
import pytest

from support.runs import ROOT, run_opgold, run_pytest, write_suite

SOUND = """
[opgold.runtimes]
scaler = outside_package:SPEC
[opgold.formats]
scale = outside_package:FORMAT
[opgold.devices]
bench = outside_device:Bench
"""
BROKEN = """
[opgold.runtimes]
absent = no_such_module:SPEC
misnamed = outside_package:SPEC
other-kind = outside_package:FORMAT
inside = mistakes:INSIDE
nowhere = mistakes:NOWHERE
litert = mistakes:RIVAL
[opgold.formats]
absent = no_such_module:FORMAT
[opgold.devices]
exits = exits:Device
unfinished = opgold.extend:Device
"""
MISTAKES = """
from opgold.extend import Spec
INSIDE = Spec("inside", "numpy.backend:Backend", module="numpy")
NOWHERE = Spec("nowhere", "no_such_module:Backend")
RIVAL = Spec("litert", "outside_package:Scaler")
"""


@pytest.fixture
def opgold(tmp_path):
    """The command, with a sound package and a broken one installed."""
    site = tmp_path / "site"
    for name, entry_points in (("sound", SOUND), ("broken", BROKEN)):
        (info := site / f"{name}-1.0.dist-info").mkdir(parents=True)
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(entry_points)
    for name in ("outside_package.py", "outside_device.py"):
        shutil.copy(ROOT / "tests/standins" / name, site)
    (site / "mistakes.py").write_text(MISTAKES)
    (site / "exits.py").write_text("raise SystemExit('no licence')")
    (site / "neighbour.py").touch()
    (tmp_path / "half.factor").write_text('{"factor": 0.5}')
    text = '<ir_version: 8, opset_import: ["": 17]> g (float[2] x) => (float[2] y) {y = Relu(x)}'
    onnx.save(onnx.parser.parse_model(text), tmp_path / "relu.onnx")
    return lambda *arguments: run_opgold(*arguments, cwd=tmp_path, env={"PYTHONPATH": site})


def test_a_file_in_an_outside_format_runs_on_its_usual_runtime(opgold):
    run = opgold("check", "half.factor")
    assert (run.status, run.record["runtime"], run.record["outcome"]) == (0, "scaler", "ok")
    assert run.output.count("no_such_module:FORMAT cannot be loaded") == 1  # it might have claimed the suffix


def test_an_outside_device_runs_it_and_a_wrong_answer_is_caught(opgold):
    run = opgold("check", "half.factor", "--runtime=scaler:rounding", "--device=bench:7")
    assert (run.status, run.record["outcome"], run.record["emulated"]) == (1, "wrong", True)
    assert run.record["environment"]["hardware"] == "bench 7"


def test_an_outside_format_says_how_coarse_its_outputs_are(opgold, tmp_path):
    (tmp_path / "coarse.factor").write_text('{"factor": 1.01, "step": 0.02}')
    (tmp_path / "fine.factor").write_text('{"factor": 1.01, "step": 0.0001}')
    run = opgold("check", "coarse.factor", "fine.factor", "--runtime=scaler:rounding")
    assert run.by_case("outcome") == {"coarse.factor": "ok", "fine.factor": "wrong"}


def test_an_outside_format_refuses_a_bad_file_in_its_own_words(opgold, tmp_path):
    (tmp_path / "bad.factor").write_text("{}")
    run = opgold("check", "bad.factor")
    assert run.status == 2
    assert "has no factor" in run.output


def test_a_suite_is_lowered_to_an_outside_format(opgold, tmp_path):
    case = (
        'Case("half", Onnx("y = Mul(x, w)", constants={"w": np.float32(0.5)}), inputs={"x": uniform(1, 2, shape=(4,))})'
    )
    write_suite(tmp_path, f'suite = Suite(runtimes=["scaler", "scaler:rounding"], cases=[{case}])')
    run = run_pytest("suites", "--opgold-update-golden", cwd=tmp_path, env={"PYTHONPATH": tmp_path / "site"})
    assert {each["runtime"]: each["outcome"] for each in run.records} == {"scaler": "ok", "scaler:rounding": "wrong"}


def test_repro_writes_a_script_from_an_outside_template_that_shows_the_failure(opgold, tmp_path):
    template = """def run(inputs):
    import json

    return [inputs[0] * round(json.loads((HERE / {{ model | repr }}).read_text())["factor"])]
"""
    (tmp_path / "site/outside_package.jinja").write_text(template)
    run = opgold("repro", "half.factor", "--runtime=scaler:rounding", "--out=report")
    assert (run.status, "The script fails on scaler:rounding" in run.output) == (0, True), run.output
    assert (tmp_path / "report/model.factor").read_text() == '{"factor": 0.5}'


def test_a_broken_template_costs_only_the_script(opgold, tmp_path):
    (tmp_path / "site/outside_package.jinja").write_text("{{ no_such_value }}")
    run = opgold("repro", "half.factor", "--runtime=scaler:rounding", "--out=report")
    assert (run.status, "'no_such_value' is undefined" in run.output) == (1, True), run.output
    assert (tmp_path / "report/ISSUE.md").exists()


def test_another_python_gets_the_worker_side_and_nothing_that_lies_beside_it(opgold):
    run = opgold("check", "half.factor", "--runtime=scaler", f"--runtime=scaler@{sys.executable}")
    seen = [(each["outcome"], each["environment"]["sees_neighbour"]) for each in run.records]
    assert seen == [("ok", True), ("ok", False)]


def test_broken_entry_points_leave_an_unrelated_run_alone(opgold, tmp_path):
    (tmp_path / "alone").mkdir()
    shutil.copy(tmp_path / "relu.onnx", tmp_path / "alone")
    run = opgold("check", "alone/relu.onnx")
    assert (run.status, run.record["outcome"]) == (0, "ok")
    assert "broken" not in run.output


def test_a_broken_format_is_mentioned_where_it_may_own_a_file(opgold):
    run = opgold("check", "relu.onnx")
    assert (run.status, run.output.count("The format 'absent' of broken is broken")) == (0, 1)


@pytest.mark.parametrize(
    ("flag", "complaint"),
    [
        ("--runtime=absent", "no_such_module:SPEC cannot be loaded (ModuleNotFoundError"),
        ("--runtime=misnamed", "calls itself 'scaler'"),
        ("--runtime=other-kind", "is no opgold.extend.Spec"),
        ("--runtime=inside", "would shadow the release under test"),
        ("--runtime=nowhere", "no_such_module is not installed"),
        ("--runtime=litert", "opgold and broken each register the runtime 'litert'"),
        ("--device=exits", "SystemExit: no licence"),
        ("--device=unfinished", "lacks connect, executor, supports"),
    ],
)
def test_asking_for_a_broken_entry_point_says_what_is_wrong(opgold, flag, complaint):
    run = opgold("check", "relu.onnx", flag)
    assert run.status == 2
    assert run.output.count(complaint) == 1, run.output
