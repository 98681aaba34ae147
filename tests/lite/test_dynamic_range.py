"""A .tflite with int8 weights and float results, whose kernels each quantise their input in their own way."""

import numpy as np
import onnx
import pytest

from opgold import uniform
from opgold.extend import Artifact
from opgold.formats.lite.from_onnx import RULES
from opgold.formats.lite.from_onnx.lowering import Lowering
from opgold.formats.lite.from_onnx.pack import pack
from opgold.formats.lite.from_onnx.program import Quantisation
from opgold.formats.lite.from_onnx.source import Source
from opgold.golden.oracle import evaluate
from opgold.golden.reference import Arithmetic, Golden, Reference
from opgold.suite.case import Tolerance
from support.lite_runs import model_of
from support.runs import run_opgold

MODEL, INPUTS = model_of(
    "a = Gemm(x, v) b = Relu(a) c = Gemm(b, w) y = Tanh(c) plain = Sigmoid(x)",
    {"x": uniform(shape=(4, 64))},
    constants={name: uniform(-0.2, 0.2, shape=(64, 64)) for name in "vw"},
)
RIGHT = evaluate(MODEL, INPUTS)


def quantise(weights, fault=1.0):
    scale = np.abs(weights.data).max() / 127
    weights.data, weights.dtype = np.rint(weights.data / scale).astype(np.int8), "int8"
    weights.quantisation = Quantisation("int8", (scale * fault,), (0,))


def dynamic_range(fault=1.0):
    program = Lowering(Source(MODEL, INPUTS), RULES).lower()
    for weights in (each.inputs[1] for each in program.operators if each.name == "FULLY_CONNECTED"):
        quantise(weights, fault)
    return pack(program, "tflite")


def verdict(**outputs):
    reference = Reference(Artifact("tflite", dynamic_range()), INPUTS, Golden(RIGHT, "files"), Tolerance(), (), None)
    found = reference.examine(RIGHT | outputs, Arithmetic())
    return "wrong" if found.mismatches else "unchecked" if found.unchecked else "ok"


def test_it_is_right_by_the_reference_kernels(on_litert, tmp_path):
    (path := tmp_path / "m.tflite").write_bytes(dynamic_range())
    assert on_litert("litert", path, INPUTS).outcome == "ok"


@pytest.mark.usefixtures("on_litert")
@pytest.mark.parametrize(("fault", "status"), [(1.0, 0), (1.1, 1)])
def test_its_original_tells_how_much_it_may_lose(tmp_path, fault, status):
    onnx.save(MODEL, tmp_path / "m.onnx")
    (tmp_path / "m.tflite").write_bytes(dynamic_range(fault))
    run = run_opgold("compare", "m.onnx", "m.tflite", "--seconds", "0.05", "--slower-than", "1000", cwd=tmp_path)
    assert (run.status, "wrong" in run.output) == (status, bool(status)), run.output


@pytest.mark.usefixtures("on_litert")
def test_its_original_gives_no_room_to_an_output_of_float_products(tmp_path):
    constants = {name: uniform(-0.2, 0.2, shape=(64, 64)) for name in "vw"}
    model, inputs = model_of("y = Gemm(x, v) z = Gemm(x, w)", {"x": uniform(shape=(4, 64))}, constants=constants)
    program = Lowering(Source(model, inputs), RULES).lower()
    coarse, fine = (each.inputs[1] for each in program.operators if each.name == "FULLY_CONNECTED")
    quantise(coarse)
    fine.data = fine.data * np.float32(1.002)
    onnx.save(model, tmp_path / "m.onnx")
    (tmp_path / "m.tflite").write_bytes(pack(program, "tflite"))
    run = run_opgold("compare", "m.onnx", "m.tflite", cwd=tmp_path)
    assert [each["output"] for each in run.records[1]["mismatches"]] == ["z"], run.output


def test_more_than_the_noise_of_8_bits_is_never_right():
    y, spike = RIGHT["y"], np.float32(np.arange(256).reshape(4, 64) == 0)
    found = [verdict(y=each) for each in (y * 1.02, y * 1.04, y + spike / 5, y * 0, y[::-1])]
    assert found == ["ok", "unchecked", "unchecked", "wrong", "wrong"]


def test_an_output_that_no_such_product_feeds_gets_no_room():
    assert verdict(plain=RIGHT["plain"] * 1.002) == "wrong"
