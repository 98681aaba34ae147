"""What goes into and comes out of the real onnxruntime worker."""

import subprocess
import sys

import ml_dtypes
import numpy as np
import onnx
import pytest

from opgold import Onnx
from opgold.formats.onnx.graphs import new_model, onnx_artifact
from support.ort_workers import worker_fixture

VALUES = {"bfloat16": [-1.5, 0, 384], "float8_e4m3fn": [-1.5, 0, 384], "float8_e5m2": [-1.5, 0, 384]}
VALUES |= {"int4": [-8, 7, -1, 2, 3], "uint4": [15, 0, 9], "int2": [-2, 1, 0, -1, 1], "uint2": [3, 0, 1, 2, 3]}
BFLOAT = np.ones(1, ml_dtypes.bfloat16)

cpu = worker_fixture("onnxruntime")


def graph(text):
    return onnx_artifact(new_model(onnx.parser.parse_graph(f"g {text}"), 21))


def cast_to(dtype):
    return Onnx(f"y = Cast<to={onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))}>(x)", opset=25)


# Each direction goes through a Cast, so that a mistake in packing cannot be undone by the same one in unpacking.
@pytest.mark.parametrize("dtype", VALUES)
@pytest.mark.parametrize("part", [slice(None), slice(0), 0], ids=["odd-length", "empty", "scalar"])
def test_types_that_numpy_lacks_go_in_and_come_out(cpu, dtype, part):
    floats = np.asarray(np.array(VALUES[dtype], np.float32)[part])
    narrow = floats.astype(dtype)
    np.testing.assert_array_equal(cpu.run(cast_to("float32"), {"x": narrow}).outputs["y"], floats, strict=True)
    returned = cpu.run(cast_to(dtype), {"x": floats}).outputs["y"]
    assert (returned.dtype, returned.shape, returned.tobytes()) == (narrow.dtype, narrow.shape, narrow.tobytes())


def test_an_ordinary_output_beside_a_bfloat16_one(cpu):
    outputs = cpu.run("y = Cast<to=16>(x) z = Neg(x)", {"x": np.array([[1, 2], [3, 4]], np.float32).T}).outputs
    assert outputs["y"].tolist() == [[1, 3], [2, 4]]
    assert outputs["z"].tolist() == [[-1, -3], [-2, -4]]


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("string[N]", np.array(["é\0b", ""], object)),
        ("string[N]", np.array([], object)),
        ("float[N,3]", np.zeros((0, 3), np.float32)),
        ("seq(int64[N])", [np.array([1, 2]), np.array([3, 4])]),
        ("seq(float[N])", []),
        ("optional(float[N])", None),
    ],
)
def test_strings_sequences_and_nothing_pass_unchanged(cpu, kind, value):
    report = cpu.run(graph(f"({kind} x) => ({kind} y) {{ y = Identity(x) }}"), {"x": value})
    assert report.status == "ok", report.message
    assert repr(report.outputs["y"]) == repr(value)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("(seq(bfloat16[1]) x) => (float[1] y) { y = Constant<value=float[1] {1}>() }", [BFLOAT]),
        ("(string[1] x) => (bfloat16[1] y) { y = Cast<to=16>(x) }", np.array(["1"], object)),
        ("(float[1] x) => (bfloat16[1] y, seq(float[1]) z) { y = Cast<to=16>(x) z = SequenceConstruct(x) }", None),
    ],
)
def test_what_only_the_binding_cannot_pass_is_not_blamed_on_the_runtime(cpu, text, value):
    report = cpu.run(graph(text), {"x": np.ones(1, np.float32) if value is None else value})
    assert report.status == "unavailable", report.message
    assert "Python binding cannot" in report.message


def test_a_missing_kernel_is_still_the_runtimes_refusal(cpu):
    report = cpu.run("y = Max(x, x)", {"x": np.ones(1, np.int16)})
    assert (report.status, report.stage, report.predates) == ("refused", "load", False)


def test_a_model_from_after_the_release_is_marked(cpu):
    model = onnx.parser.parse_model('<ir_version: 99, opset_import: ["": 17]> g (float x) => (float y) { y = Relu(x) }')
    report = cpu.run(onnx_artifact(model), {})
    assert (report.status, report.predates) == ("refused", True)


def test_a_disabled_optimiser_does_not_run(cpu):
    def fusion_ran(**options):
        model = Onnx("a = Mul(x, two) y = MatMul(a, x)", constants={"two": 2.0})
        log = cpu.run(model, {"x": np.ones((2, 2), np.float32)}, verbose=True, **options).log
        return "GraphTransformer MatMulScaleFusion modified: 1" in log

    assert fusion_ran()
    assert not fusion_ran(disabled_optimizers=["MatMulScaleFusion"])


def test_a_malformed_option_is_not_the_runtimes_refusal(cpu):
    report = cpu.run("y = Relu(x)", {"x": np.ones(1, np.float32)}, session_config="a=1")
    assert report.status == "error"
    assert "session_config takes a dict" in report.message


def test_a_failed_load_is_not_retried_on_the_cpu():
    """The binding does that for the errors that Core ML and NNAPI raise. A malformed provider is one such error."""
    script = """
from opgold.runtimes.onnxruntime.backend import OrtBackend
backend = OrtBackend("")
from onnxruntime.datasets import get_example
backend.ort.InferenceSession(get_example("sigmoid.onnx"), providers=[42])
print("The plain session loaded.")
backend.new_session(get_example("sigmoid.onnx"), providers=[42])
"""
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert "The plain session loaded." in ended.stdout
    assert ended.stderr.splitlines()[-1].startswith("ValueError")
