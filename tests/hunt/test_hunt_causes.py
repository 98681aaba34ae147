"""What a hunt counts as one cause, and what it must not count apart. The models are given, and the faults planted."""

import math
import time
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest

from opgold import Case, Known, Onnx
from opgold.devices.host_device import host_hardware
from opgold.engine.core import Engine
from opgold.errors import DeviceLost
from opgold.formats.onnx.graphs import read_onnx
from opgold.hunt.generator import Sample
from opgold.hunt.inquiry import Inquiry
from opgold.hunt.ledger import Ledger, merge
from opgold.hunt.loop import Hunt
from opgold.sources.tests import case_test
from opgold.suite.target import Runtime, Target

CONVERTER = """
import pathlib
import time

from onnx import numpy_helper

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
        if node.op_type == "Cast" and node.attribute[0].i in (3, 10):
            node.attribute[0].i = {3: 2, 10: 1}[node.attribute[0].i]
        if node.op_type == "Tanh":
            if once.with_name("slow").exists():
                time.sleep(20)
            once.with_name("slow").touch()
            node.op_type = "Sinh"
        if node.op_type == "MatMulInteger":
            stored = next(each for each in model.graph.initializer if each.name == node.input[1])
            if (w := numpy_helper.to_array(stored)).dtype == "int8":
                stored.CopyFrom(numpy_helper.from_array(w.clip(-64, 63)[::-1], stored.name))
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

    def search(runtime, cases, tracked=(), seconds=math.inf, clock=time.monotonic):
        options = {"function": f"{tmp_path}/planted.py:faulty"} if runtime == "function" else {}
        inquiry = Inquiry(engine, Target(Runtime.parse(runtime)), None, [*map(case_test, tracked)], options)
        samples = [Sample(each.name, read_onnx(each.model.build(each.inputs)), each.inputs) for each in cases]
        list(Hunt(inquiry, ledger := Ledger(runtime), tmp_path, clock=clock).search(samples, seconds))
        return ledger

    return search


def case(text, x=X, known=None, outputs=None, **constants):
    entries = [Known(known, outcome="wrong")] if isinstance(known, str) else known or []
    return Case("given", Onnx(text, constants=constants, outputs=outputs), inputs={"x": x}, known=entries)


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


def test_a_suite_of_one_kernel_does_not_track_its_kin(hunt):
    added, subtracted = (case(f"y = {each}(x, k)", known="function", k=np.float32(3)) for each in ("Add", "Sub"))
    ledger = hunt("function", [added, subtracted], [added])
    assert summary(ledger) == [("Add", True, 1), ("Sub", False, 1)]
    assert ledger.new[0].resembles == "given"


def test_a_suite_tracks_a_bug_that_needs_only_one_of_its_outputs(hunt):
    both = case("y = Sin(x) z = Neg(x)", known="function", outputs=dict.fromkeys("yz", "float[2,3]"))
    assert summary(hunt("function", [case("y = Sin(x)")], [both])) == [("Sin", True, 1)]


def test_a_suite_that_fails_sometimes_tracks_only_models_that_hold_its_own(hunt):
    flaky = case("n = Neg(x) e = Exp(n) y = Floor(e)", known=[Known("function", outcome="wrong", sometimes=True)])
    assert summary(hunt("function", [case("y = Floor(x)")], [flaky])) == [("Floor", False, 1)]


def test_a_failure_that_time_ran_out_on_is_kept_and_red(hunt, tmp_path):
    """The second conversion is slow, and the clock says that half a second is left for it."""
    readings = iter([0.0, 0.0, 0.0])
    ledger = hunt("function", [case("y = Tanh(x)")], seconds=4, clock=lambda: next(readings, 19.5))
    assert (ledger.fates, ledger.causes) == ({"UNEXAMINED": 1}, [])
    assert "1 of the failures may show a new cause" in ledger.faults[0]
    assert (tmp_path / "unexamined" / "given" / "test_data_set_0" / "output_0.pb").exists()


def test_an_accelerator_shares_the_reports_on_what_it_falls_back_to(hunt, monkeypatch):
    """The unoptimised variant stands for one, since it has the same kernels."""
    monkeypatch.setitem(Runtime.parse("onnxruntime").spec.shares_bugs, "unoptimised", ("",))
    power = case("y = Pow(x, k)", np.int64([3]), "onnxruntime", k=np.int64(35))
    assert [each.tracked for each in hunt("onnxruntime:unoptimised", [power], [power]).causes] == ["given"]


@pytest.mark.skipif(host_hardware().arch != "x86_64", reason="ARM64 multiplies float16 without the faulty fusion")
def test_a_node_that_only_a_bend_made_necessary_is_no_part_of_the_cause(hunt):
    text = "c = Cast<to=10>(x) t = Transpose<perm=[1, 0]>(c) i = Identity(t) m = MatMul(i, v) j = Identity(m) "
    square, v = np.float16([[1, 2, 3], [4, 5, 6], [7, 8, 10]]), np.float16([1, -2, 0.5])
    given = Case("given", Onnx(text + "y = Add(j, k)", constants={"k": v}), inputs={"x": square, "v": v})
    assert summary(hunt("onnxruntime", [given])) == [("Transpose", "vector", False, 1)]


def test_a_bug_of_two_casts_in_a_row_does_not_track_one_of_a_single_cast(hunt):
    x = np.float32([1.9999, 100.99])
    chain = case("h = Cast<to=10>(x) y = Cast<to=2>(h)", x, "function")
    ledger = hunt("function", [chain, case("y = Cast<to=3>(x)", x)], [chain])
    assert summary(ledger) == [("Cast", "cast through float16", True, 1), ("Cast", False, 1)]


@pytest.mark.parametrize("stop", [KeyboardInterrupt, DeviceLost])
def test_the_failures_of_a_hunt_that_is_stopped_are_kept_and_red(hunt, tmp_path, monkeypatch, stop):
    """The second batch holds two failures, and the hunt ends while it looks into the first."""
    monkeypatch.setattr(Inquiry, "form_of", Mock(side_effect=stop("stopped")))
    texts = {"right": "y = Abs(x)", "first": "y = Sin(x)", "next": "y = Add(x, x)"}
    with pytest.raises(stop):
        hunt("function", [replace(case(text), name=name) for name, text in texts.items()])
    merged = merge([tmp_path], tmp_path / "merged")
    assert (merged.fates, len(merged.faults)) == ({"RIGHT": 1, "UNEXAMINED": 2}, 1)
    assert {each.parts[-3] for each in tmp_path.glob("merged/unexamined/*/*/output_0.pb")} == {"first", "next"}


def test_a_failure_whose_write_up_is_stopped_has_shown_its_cause(hunt, tmp_path, monkeypatch):
    monkeypatch.setattr(Inquiry, "cropped", Mock(side_effect=KeyboardInterrupt))
    with pytest.raises(KeyboardInterrupt):
        hunt("function", [case("y = Sin(x)")])
    assert Ledger.load(tmp_path).fates == {"FAILED": 1}


def test_a_bug_that_needs_all_eight_bits_of_the_weights_does_not_track_one_that_needs_fewer(hunt):
    """The converter clips the weights to 7 bits, and also swaps their rows."""
    text, x = "y = MatMulInteger(x, w)", np.uint8([[200, 3]])
    large, small = (case(text, x, "function", w=np.int8(each)) for each in ([[127], [127]], [[5], [-9]]))
    ledger = hunt("function", [large, small], [large])
    assert summary(ledger) == [
        ("MatMulInteger", "full-range weights", "int8", True, 1),
        ("MatMulInteger", "int8", False, 1),
    ]


@pytest.mark.parametrize(
    ("fields", "tracked"),
    [({}, False), ({"runtimes": ["onnxsim"]}, True), ({"options": {"function": "another.py:convert"}}, True)],
)
def test_a_suite_does_not_track_a_cause_that_breaks_a_case_which_it_expects_to_pass(hunt, fields, tracked):
    """The swap of rows shows in the known case too. A control says nothing if it is meant to run in another way."""
    text, x = "y = MatMulInteger(x, w)", np.uint8([[200, 3]])
    known = case(text, x, "function", w=np.int8([[127], [-100]]))
    control, drawn = (case(text, x, w=np.int8(each)) for each in ([[63], [-50]], [[5], [-9]]))
    ledger = hunt("function", [drawn], [known, replace(control, **fields)])
    assert summary(ledger) == [("MatMulInteger", "int8", tracked, 1)]
