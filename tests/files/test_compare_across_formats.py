"""`opgold compare original.onnx shipped.X`"""

import numpy as np
import pytest

from opgold import uniform
from support.lite_files import graph, write_tflite
from support.runs import run_opgold
from support.shipped import to_ort
from support.text_models import save

QUICK = ("--seconds", "0.05", "--slower-than", "1000")
SCALE = np.float32([1, 2, 3])
SCALED = "g (float[n,3,h,w] x, float[n,3,h,w] z) => (float[n,3,h,w] y) { m = Mul(x, scale) y = Sub(m, z) }"


@pytest.fixture
def original(tmp_path):
    return save(tmp_path / "original.onnx", SCALED, scale=SCALE.reshape(3, 1, 1))


def nhwc(path, scale=SCALE, shape=(1, 4, 5, 3), inputs="a b"):
    tensors = dict.fromkeys(("a", "b", "m", "Identity"), (shape, "f4")) | {"k": scale}
    return write_tflite(path, graph(tensors, [("MUL", "a k", "m"), ("SUB", "m b", "Identity")], inputs, "Identity"))


def change(run):
    return run.records[1]["details"]["change"]


def test_an_ort_file_is_held_against_its_original(original, tmp_path):
    right, wrong = to_ort(
        original, save(tmp_path / "other.onnx", SCALED, scale=SCALE.reshape(3, 1, 1) * np.float32(1.001))
    )
    run = run_opgold("compare", original, right, "--dim", "h=3", *QUICK)
    assert (run.status, run.records[1]["outcome"], run.records[1]["golden"]) == (0, "ok", "baseline model"), run.output
    run = run_opgold("compare", original, wrong, *QUICK)
    assert (run.status, change(run)) == (1, "broke")


@pytest.mark.parametrize(("scale", "status", "outcome"), [(SCALE, 0, "ok"), (SCALE[::-1], 1, "wrong")])
def test_a_tflite_file_has_other_names_another_layout_and_fixed_sizes(original, tmp_path, scale, status, outcome):
    run = run_opgold("compare", original, nhwc(tmp_path / "shipped.tflite", scale), *QUICK)
    assert (run.status, run.records[1]["outcome"]) == (status, outcome), run.output
    assert [record["runtime"] for record in run.records] == ["onnxruntime", "litert"]
    assert "The input z is matched as b by position, NHWC." in run.records[1]["notes"]


def test_match_overrules_the_position_and_the_runtime_goes_to_the_side_that_it_takes(original, tmp_path):
    shipped = nhwc(tmp_path / "shipped.tflite", inputs="b a")
    run = run_opgold("compare", original, shipped, "--match", "x=a", "--runtime", "litert:builtin", *QUICK)
    assert (run.status, [each["runtime"] for each in run.records]) == (0, ["onnxruntime", "litert:builtin"]), run.output


def test_a_layout_is_never_guessed(original, tmp_path):
    run = run_opgold("compare", original, nhwc(tmp_path / "shipped.tflite", shape=(1, 3, 3, 3)), *QUICK)
    assert (run.status, change(run)) == (2, "not compared")
    assert "--match x=a@same or @nhwc" in run.output


def test_the_originals_oracle_says_what_rounding_explains(tmp_path):
    """Adding 1000 and taking it away again costs more than a file with no oracle is allowed."""
    text = "g (float[64] x) => (float[64] y) { up = Add(x, big) y = Sub(up, big) }"
    big = uniform(9e3, 1e4, shape=(64,)).draw("big")
    tensors = dict.fromkeys(("x", "up", "y"), ((64,), "f4")) | {"big": big}
    shipped = write_tflite(
        tmp_path / "m.tflite", graph(tensors, [("ADD", "x big", "up"), ("SUB", "up big", "y")], "x", "y")
    )
    run = run_opgold("compare", save(tmp_path / "m.onnx", text, big=big), shipped, *QUICK)
    assert (run.status, run.records[1]["outcome"]) == (0, "ok"), run.output
    assert run.records[1]["max_error"] > 2e-4


def test_with_no_golden_the_sides_differ_and_neither_is_blamed(original, tmp_path):
    first, second = to_ort(original, save(tmp_path / "other.onnx", SCALED, scale=2 * SCALE.reshape(3, 1, 1)))
    run = run_opgold("compare", first, second, *QUICK)
    assert (run.status, change(run), run.records[1]["outcome"]) == (1, "differs", "unavailable")
    assert "neither is blamed" in run.output
    assert not {"broke", "wrong", "want"} & set(run.output.replace(":", " ").split())
    assert run_opgold("compare", first, "--baseline", "onnxruntime:unoptimised", *QUICK).status == 0
