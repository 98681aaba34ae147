"""Rule 5: an overflow is never rounding. It is wrong, and the model's precision is its cause."""

import numpy as np
import pytest

from opgold import Tolerance
from opgold.golden.reference import Arithmetic, Golden, Reference
from opgold.suite.mismatch import Cause, Kind
from support.rule import Judged, without_oracle
from support.runs import run_opgold
from support.text_models import save

f16, f32 = np.float16, np.float32
X = np.array([[300, -200, 100, 50], [1, 2, 3, 4]])
NORM = "m = ReduceMean<axes=[1]>(square) r = Sqrt(m) y = Div(x, r)"
RMS_NORM = f"square = Mul(x, x) {NORM}"


def first_row_lost(judged):
    return judged.golden["y"] * [[0], [1]]


@pytest.mark.parametrize(
    ("text", "x", "precision", "node"),
    [
        (RMS_NORM, X.astype(f16), None, "square"),
        (RMS_NORM, X.astype(f32), "float16", "square"),
        (RMS_NORM, (X * [[1e18], [1]]).astype(f32), None, "square"),
        (f"w = Cast<to=1>(x) p = Mul(w, w) square = Cast<to=10>(p) {NORM}", X.astype(f16), None, "square"),
        (
            "p = Mul(x, x) w = Cast<to=1>(p) m = ReduceMean<axes=[1]>(w) r = Sqrt(m) h = Cast<to=10>(r) y = Div(x, h)",
            X.astype(f16),
            None,
            "p",
        ),
        ("n = ReduceMax<axes=[1]>(x) y = Div(x, n)", (X * [[1e3], [1]]).astype(f32), "float16", "x"),
        ("n = ReduceL2<axes=[1]>(x) y = Div(x, n)", X.astype(f16), None, "n"),
        # The first overflow does no harm.
        (f"a = Mul(x, x) b = Neg(a) e = Exp(b) z = Add(x, e) square = Mul(z, z) {NORM}", X.astype(f16), None, "square"),
    ],
)
def test_the_first_node_that_overflows_is_named(text, x, precision, node):
    judged, arithmetic = Judged(text, {"x": x}), Arithmetic(precision)
    (mismatch,) = judged.examine(arithmetic, y=first_row_lost(judged)).mismatches
    assert (mismatch.kind, mismatch.cause, mismatch.node) == (Kind.VALUES, Cause.OVERFLOW, node)
    assert "The model's precision is the cause" in mismatch.text


def test_a_fault_beside_an_overflow_is_the_runtimes():
    judged = Judged(RMS_NORM, {"x": X.astype(f16)})
    assert judged.examine(y=judged.golden["y"] * [[1], [0]]).mismatches[0].cause == Cause.RUNTIME


def test_a_normalisation_that_must_square_in_float32_has_no_such_excuse():
    judged = Judged("y = LayerNormalization(x, g)", {"x": (X * [[2], [1]]).astype(f16)}, g=np.ones(4, f16))
    assert judged.examine(y=first_row_lost(judged)).mismatches[0].cause == Cause.RUNTIME
    assert judged.examine().notes == ()


def test_float32_overflows_too():
    judged = Judged("e = Exp(x) y = Softmax(e)", {"x": f32([100, 1])})
    (mismatch,) = judged.examine(**judged.on_onnxruntime()).mismatches
    assert (mismatch.kind, mismatch.cause, mismatch.node) == (Kind.NAN, Cause.OVERFLOW, "e")


def test_outputs_that_were_stored_from_an_overflow_do_not_excuse_it():
    right = Judged(RMS_NORM, {"x": X.astype(f16)})
    judged = Judged(RMS_NORM, right.inputs, stored={"y": first_row_lost(right).astype(f16)})
    assert judged.examine().mismatches[0].cause == Cause.OVERFLOW
    assert judged.examine(**right.golden).mismatches[0].cause == Cause.DATA


@pytest.mark.parametrize("stored", [None, {"y": f16([np.inf, 4])}])
def test_an_output_that_overflows_is_wrong_though_its_golden_does_too(stored):
    judged = Judged("y = Mul(x, x)", {"x": f16([300, 2])}, stored=stored)
    (mismatch,) = judged.examine(**judged.on_onnxruntime()).mismatches
    assert (mismatch.kind, mismatch.cause, mismatch.node) == (Kind.INFINITY, Cause.OVERFLOW, "y")


def test_an_infinity_that_is_no_overflow_is_right():
    assert Judged("y = Reciprocal(x)", {"x": f16([0, 2])}).examine().mismatches == ()


def test_an_infinity_that_a_suite_expects_gets_a_note():
    judged = Judged("y = Mul(x, x)", {"x": f16([300, 2])})
    reference = Reference(judged.model, judged.inputs, Golden(judged.golden, "suite"), Tolerance(), (), judged.ask)
    found = reference.examine(judged.golden, Arithmetic())
    assert (found.mismatches, "infinities that come from an overflow" in found.notes[0]) == ((), True)


def test_an_output_may_overflow_only_once_it_is_converted():
    found = without_oracle({"y": f32([9e4, 4])}).examine({"y": f16([np.inf, 4])}, Arithmetic("float16"), ["y"])
    assert [mismatch.cause for mismatch in found.mismatches] == [Cause.OVERFLOW]


def test_a_runtime_that_computes_wider_is_right_with_a_warning():
    (note,) = Judged(RMS_NORM, {"x": X.astype(f16)}).examine().notes
    assert "will overflow on a device" in note
    assert "Mul 'square' reaches 9e+04" in note
    assert Judged(RMS_NORM, {"x": (X * 0.85).astype(f16)}).examine().notes == ()


def test_an_overflow_that_changes_a_result_only_a_little_is_still_foreseen():
    judged = Judged("p = Mul(x, x) q = Div(k, p) y = Add(q, one)", {"x": f16([300])}, k=f16(450), one=f16(1))
    assert "Mul 'p'" in judged.examine().notes[0]


def test_core_ml_really_loses_the_row(tmp_path):
    pytest.importorskip("coremltools")
    save(tmp_path / "norm.onnx", f"g (float16[2,4] x) => (float16[2,4] y) {{ {RMS_NORM} }}")
    np.save(tmp_path / "x.npy", X.astype(f16))
    (record,) = run_opgold(
        "check", "norm.onnx", "--input", "x.npy", "--runtime", "coreml:emulated", cwd=tmp_path
    ).records
    assert (record["outcome"], "Mul 'square'" in record["message"]) == ("wrong", True)
