"""`opgold hunt`, on onnxruntime and on converters with planted faults."""

import json
import signal
import subprocess
import sys
from functools import partial

import numpy as np
import onnx
import pytest

from opgold import Onnx
from opgold.errors import BadInput
from opgold.hunt.ledger import Ledger
from support.runs import run_opgold, user_environment

CONVERTERS = """
import os

def faulty(model):
    for node in model.graph.node:
        if node.op_type == "Floor":
            node.op_type = "Ceil"
        if node.op_type == "Sin":
            os.abort()
        if node.op_type == "Cos":
            raise ValueError("Cos is not supported")
    return model

def useless(model):
    raise ValueError("This model is not supported")
"""


def own_model(folder, *operators):
    text = "\n".join(f"{'y' if at == 0 else f'y{at}'} = {each}(x)" for at, each in enumerate(operators))
    (folder / "own.onnx").write_bytes(Onnx(text).build({"x": np.float32([1])}).data)
    (folder / "converters.py").write_text(CONVERTERS)


def planted(name, out, *more):
    option = f"function=converters.py:{name}"
    return ["hunt", "--runtime", "function", "--option", option, "--operators-of", "own.onnx", "--out", out, *more]


def ledger(folder):
    return json.loads((folder / "hunt.json").read_text())


@pytest.fixture(scope="module")
def here(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hunt")
    own_model(folder, "Floor", "Sin", "Cos", "Exp", "Bernoulli")
    return folder


@pytest.fixture(scope="module")
def first(here):
    return run_opgold(*planted("faulty", "first", "--models", "16"), cwd=here)


def test_each_fault_is_one_cause_and_a_crash_costs_one_model(here, first):
    found = ledger(here / "first")
    assert first.status == 1
    assert {(each["symptom"]["outcome"], *each["operators"]) for each in found["causes"]} == {
        ("wrong", "Floor"),
        ("crash", "Sin"),
    }
    assert len(found["causes"]) == 2
    assert sum(found["fates"].values()) == 16
    assert min(found["fates"][fate] for fate in ("RIGHT", "MISSING")) > 0
    assert "operators of own.onnx: Bernoulli" in first.output


def test_a_folder_holds_the_right_outputs_and_its_suite_tracks_the_cause(here, first):
    (folder,) = (here / "first").glob("*wrong-Floor")
    x, y = (onnx.load_tensor(folder / "test_data_set_0" / name) for name in ("input_0.pb", "output_0.pb"))
    assert np.array_equal(onnx.numpy_helper.to_array(y), np.floor(onnx.numpy_helper.to_array(x)))
    assert {"model.onnx", "ISSUE.md", "repro.py", "suite.py"} <= {each.name for each in folder.iterdir()}

    run_opgold(
        *planted("faulty", "tracked", "--models", "16", "--seed", "1", "--suites", folder / "suite.py"), cwd=here
    )
    tracked = {each["operators"][0]: bool(each["tracked"]) for each in ledger(here / "tracked")["causes"]}
    assert tracked == {"Floor": True, "Sin": False}

    merged = run_opgold("hunt", "--merge", "tracked", "--merge", "first", "--out", "both", cwd=here)
    causes = {(each["operators"][0], bool(each["tracked"])) for each in ledger(here / "both")["causes"]}
    assert (merged.status, causes) == (1, {("Floor", True), ("Floor", False), ("Sin", False)})
    assert "32 models (seeds 1, 0)" in merged.output
    assert len(list((here / "both").glob("*/model.onnx"))) == 2


def test_a_seed_is_not_merged_twice(here, first):
    ran = run_opgold("hunt", "--merge", "first", "--merge", "first", "--out", "twice", cwd=here)
    assert (ran.status, "share a seed" in ran.output) == (2, True)


@pytest.mark.parametrize("damage", [{"fates": {"RIGHT": "3"}}, {"fates": {"LOST": 3}}, {"seeds": "x"}])
def test_a_damaged_ledger_is_refused(here, first, tmp_path, damage):
    (tmp_path / "hunt.json").write_text(json.dumps(ledger(here / "first") | damage))
    with pytest.raises(BadInput, match="damaged"):
        Ledger.load(tmp_path)


def test_a_hunt_that_checked_nothing_is_red(here):
    ran = run_opgold(*planted("useless", "nothing", "--models", "3"), cwd=here)
    assert (ran.status, "says nothing" in ran.output, ledger(here / "nothing")["causes"]) == (1, True, [])


def test_ctrl_c_keeps_what_was_found(here):
    command = [sys.executable, "-m", "opgold", *planted("faulty", "cut", "--seconds", "100")]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a shell ignores it in background jobs
    with subprocess.Popen(command, cwd=here, env=user_environment(), preexec_fn=heed, **pipes) as process:
        name = next(line for line in process.stderr if "Found" in line).split()[-1]
        process.send_signal(signal.SIGINT)
        output, _ = process.communicate(timeout=60)
    assert (process.returncode, name in output) == (130, True)
    assert ledger(here / "cut")["causes"][0]["folder"] == name
    assert (here / "cut" / name / "test_data_set_0" / "output_0.pb").exists()


def test_a_baseline_leaves_only_regressions(tmp_path):
    """The optimiser folds a Transpose into a product with a vector wrongly, and ReduceL1 sums int64 as doubles."""
    text = "t = Transpose(x)\nm = MatMul(t, x)\ny = ReduceL1(m)"
    (tmp_path / "own.onnx").write_bytes(Onnx(text).build({"x": np.ones((2, 2), np.float32)}).data)
    arguments = ["--baseline", "onnxruntime:unoptimised", "--operators-of", "own.onnx", "--models", "400"]
    run_opgold("hunt", "--runtime", "onnxruntime", *arguments, "--out", "found", cwd=tmp_path)
    found = ledger(tmp_path / "found")
    assert found["fates"]["OLD"] > 0
    assert {tuple(each["passes"]) for each in found["causes"]} == {("MatmulTransposeFusion",)}


def test_a_sound_runtime_of_another_format_is_green(tmp_path):
    pytest.importorskip("ai_edge_litert")
    own_model(tmp_path, "Relu", "Softmax")
    arguments = ["--operators-of", "own.onnx", "--models", "20", "--out", "found"]
    assert run_opgold("hunt", "--runtime", "litert", *arguments, cwd=tmp_path).status == 0
    assert ledger(tmp_path / "found")["fates"] == {"RIGHT": 20}


def test_a_converter_to_float16_gets_no_model_that_has_it_already(tmp_path):
    pytest.importorskip("onnxconverter_common")
    own_model(tmp_path, "Relu", "Abs")
    arguments = ["--operators-of", "own.onnx", "--models", "30", "--out", "found"]
    ran = run_opgold("hunt", "--runtime", "onnxconverter-common", *arguments, cwd=tmp_path)
    assert "check_fp16_ready" not in ran.output
    assert ledger(tmp_path / "found")["fates"]["RIGHT"] > 0
