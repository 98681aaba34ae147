"""A NaN or an infinity that the model's own rounding brings about is wrong, but is not the runtime's fault."""

import numpy as np
import pytest

from opgold.suite.mismatch import Cause
from support.rule import Judged

f32 = np.float32
ROWS = np.random.default_rng(0).standard_normal((64, 16)).astype(f32)
MEAN = "ReduceMean<axes=[1]>"
LOG_OF_REST = "s = Sigmoid(x) r = Sub(one, s) y = Log(r)"


@pytest.mark.parametrize(
    ("text", "x"),
    [
        ("l = ReduceL2<axes=[1]>(x) u = Div(x, l) c = ReduceSumSquare<axes=[1]>(u) y = Acos(c)", ROWS),
        (f"m = {MEAN}(x) s = Mul(x, x) q = {MEAN}(s) p = Mul(m, m) v = Sub(q, p) y = Sqrt(v)", ROWS[:, [0] * 7]),
        (LOG_OF_REST, f32([25, 1])),
        ("s = Softmax(x) y = Log(s)", f32([-200, 1])),
        ("a = Add(x, one) d = Sub(a, one) y = Div(x, d)", f32([1e-9, 1])),
    ],
)
def test_the_node_at_the_edge_of_its_domain_is_named(text, x):
    judged = Judged(text, {"x": x}, **({"one": f32(1)} if "one" in text else {}))
    (mismatch,) = judged.examine(**judged.on_onnxruntime(optimised=False)).mismatches
    assert (mismatch.cause, mismatch.node) == (Cause.ROUNDING, "y")


@pytest.mark.parametrize("y", [[-np.inf, np.nan], [-25, np.nan], [-np.inf, 7]])
def test_a_fault_away_from_the_edge_is_the_runtimes(y):
    judged = Judged(LOG_OF_REST, {"x": f32([25, 1])}, one=f32(1))
    assert judged.examine(y=y).mismatches[0].cause == Cause.RUNTIME


def test_a_square_is_never_negative_however_near_zero():
    judged = Judged("a = Add(x, one) d = Sub(a, one) s = Mul(d, d) y = Sqrt(s)", {"x": f32([1e-9, 1])}, one=f32(1))
    assert judged.examine(y=[np.nan, 1]).mismatches[0].cause == Cause.RUNTIME


def test_stored_strings_are_blamed_like_stored_numbers():
    judged = Judged("y = Cast<to=8>(x)", {"x": np.int64([1, 2])}, stored={"y": np.array(["1", "3"], object)})
    assert judged.examine(y=["1", "2"]).mismatches[0].cause == Cause.DATA
    assert judged.examine(y=["1", "4"]).mismatches[0].cause == Cause.RUNTIME
