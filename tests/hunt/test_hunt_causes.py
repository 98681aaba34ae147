"""What a hunt counts as one cause, and what it must not count apart. The models are given, and the faults planted."""

import math

import numpy as np
import pytest

from opgold import Case, Known, Onnx
from opgold.engine.core import Engine
from opgold.formats.onnx.graphs import read_onnx
from opgold.hunt.generator import Sample
from opgold.hunt.inquiry import Inquiry
from opgold.hunt.ledger import Ledger
from opgold.hunt.loop import Hunt
from opgold.sources.tests import case_test
from opgold.suite.target import Runtime, Target

CONVERTER = """
import pathlib

def faulty(model):
    half = model.graph.input[0].type.tensor_type.elem_type == 10
    once = pathlib.Path(__file__).with_name("once")
    for node in model.graph.node:
        if node.op_type == "LeakyRelu" and (half or node.attribute):
            node.op_type = "Relu"
            del node.attribute[:]
        if node.op_type in ("Add", "Sub"):
            node.op_type = "Mul"
        if node.op_type == "Sin":
            assert len(model.graph.input[0].type.tensor_type.shape.dim) == 2
            node.op_type = "Tan"
        if node.op_type == "Floor" and not once.exists():
            once.touch()
            node.op_type = "Ceil"
        if node.op_type == "Cos":
            node.op_type = "Acosh" if model.graph.input[0].type.tensor_type.elem_type == 11 else "Cos"
    return model
"""
X = np.float32([[-1.5, 0.25, 2], [3, -0.75, 0.5]])
NORM = """
    mean = ReduceMean<axes=[-1], keepdims={keep}>(x)  centred = Sub({order})  power = Pow(centred, exponent)
    variance = ReduceMean<axes=[-1], keepdims={keep}>(power)  shifted = Add(variance, epsilon)  root = Sqrt(shifted)
    normal = Div(centred, root)  scaled = Mul(normal, gamma)  y = Add(scaled, gamma)
"""


@pytest.fixture(scope="module")
def engine():
    with Engine() as opened:
        yield opened


@pytest.fixture
def hunt(engine, tmp_path):
    """The ledger of a hunt through these cases. Those that are `tracked` stand for suites."""
    (tmp_path / "planted.py").write_text(CONVERTER)

    def search(runtime, cases, tracked=()):
        options = {"function": f"{tmp_path}/planted.py:faulty"} if runtime == "function" else {}
        inquiry = Inquiry(engine, Target(Runtime.parse(runtime)), None, [*map(case_test, tracked)], options)
        samples = [Sample(each.name, read_onnx(each.model.build(each.inputs)), each.inputs) for each in cases]
        list(Hunt(inquiry, ledger := Ledger(runtime), tmp_path).search(samples, math.inf))
        return ledger

    return search


def case(text, x=X, known=None, **constants):
    entries = [Known(known, outcome="wrong")] if known else []
    return Case("given", Onnx(text, constants=constants), inputs={"x": x}, known=entries)


def summary(ledger):
    return [
        (*each.operators[:1], *sorted(each.symptom.needs), bool(each.tracked), each.models) for each in ledger.causes
    ]


def test_a_tracked_bug_does_not_hide_another_of_its_operator(hunt):
    sloped, half = "y = LeakyRelu<alpha=0.5>(x)", X.astype("float16")
    cases = [case("y = LeakyRelu(x)", half), case(sloped), case(f"n = Neg(x) {sloped.replace('(x)', '(n)')}")]
    ledger = hunt("function", cases, [case("y = LeakyRelu(x)", half[0], "function")])
    assert summary(ledger) == [("LeakyRelu", "float16", True, 1), ("LeakyRelu", "alpha", False, 2)]


def test_a_suite_tracks_no_other_operator_that_its_model_holds(hunt):
    suites = [case("a = Abs(x) s = Sin(a) y = Add(s, x)", known="function")]
    ledger = hunt("function", [case("y = Sub(x, k)", k=np.float32(3))], suites)
    assert summary(ledger) == [("Sub", False, 1)]


def test_three_bugs_of_one_pass_are_three_causes(hunt):
    def norm(keep=1, order="x, mean", exponent=2.0, known=None):
        square = np.float32([[-1.5, 0.25, 2], [3, -0.75, 0.5], [1, 2, 7]])
        constants = {"exponent": exponent, "epsilon": 0.001, "gamma": [1.0, 2.0, 3.0]}
        return case(NORM.format(keep=keep, order=order), square, known, **constants)

    cases = [norm(keep=0), norm(exponent=4.0), norm(order="mean, x"), norm(), norm(exponent=0.0)]
    found = summary(hunt("onnxruntime", cases, [norm(keep=0, known="onnxruntime")]))
    assert [each[1:] for each in found] == [("keepdims", True, 1), ("exponent", False, 2), ("operand order", False, 1)]


def test_a_failure_that_does_not_come_again_is_kept(hunt, tmp_path):
    (cause,) = hunt("function", [case("y = Floor(x)")]).new
    assert not cause.steady
    assert (tmp_path / cause.folder / "test_data_set_0" / "output_0.pb").exists()


def test_a_kernel_that_only_the_converted_model_lacks_is_the_converters_fault(hunt):
    ledger = hunt("function", [case("y = Cos(x)", X.astype("float64")), case("y = Acosh(x)", np.float64([2]))])
    assert (summary(ledger), ledger.fates["MISSING"]) == ([("Cos", False, 1)], 1)


def test_a_pass_that_quantises_anew_is_excused_for_a_step(hunt):
    text = "a = QuantizeLinear(x, s, z) b = DequantizeLinear(a, s, z) c = QuantizeLinear(b, f, z) "
    twice = case(text + "y = DequantizeLinear(c, f, z)", X / 2, s=0.13, f=0.011, z=np.uint8(128))
    ledger = hunt("onnxruntime", [twice])
    assert (ledger.causes, ledger.reasons) == ([], {"REQUANTISED": {"DoubleQDQPairsRemover": 1}})


def test_another_face_of_a_tracked_bug_is_new_but_points_to_its_suite(hunt):
    (cause,) = hunt("function", [case("y = Sin(x)", X[0])], [case("y = Sin(x)", known="function")]).causes
    assert (cause.tracked, cause.resembles) == ("", "given")
