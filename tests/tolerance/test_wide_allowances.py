"""Rule 5: a fault that only a wide allowance would let through is never `ok`, even in a small part of an output."""

import numpy as np
import pytest

from opgold.golden.reference import Arithmetic
from support.rule import Judged, without_oracle

f16, f32 = np.float16, np.float32
LOWERED = Arithmetic("float16")


def normal(*shape):
    return np.random.default_rng(0).normal(size=shape)


def first_row_lost(judged):
    y = judged.golden["y"].copy()
    y[0] = 0
    return y


@pytest.mark.parametrize(
    ("text", "offset"), [("y = LayerNormalization(a, g)", 1000), ("y = Softmax(a) unused = Neg(g)", -1e4)]
)
def test_one_lost_row_among_hundreds(text, offset):
    offsets = f16([[offset]] + [[0]] * 199)
    judged = Judged(f"a = Add(x, k) {text}", {"x": f16(normal(200, 32))}, k=offsets, g=np.ones(32, f16))
    assert judged.verdict(y=first_row_lost(judged)) == "unchecked"


@pytest.mark.parametrize(
    "ending",
    [
        "y = QuantizeLinear(v, s)",
        "u = QuantizeLinear(v, s) y = DequantizeLinear(u, s)",
        "u = Div(v, s) y = Floor(u)",
        "u = Div(v, s) y = Cast<to=6>(u)",
        "w = Div(v, s) y = Cast<to=10>(w)",
    ],
)
def test_rounding_to_steps_does_not_hide_a_cancellation(ending):
    variance = "p = Mul(x, x) a = ReduceMean<axes=[1]>(p) m = ReduceMean<axes=[1]>(x) q = Mul(m, m) v = Sub(a, q)"
    x = normal(16, 32)
    x[0] += 3000
    judged = Judged(f"{variance} {ending}", {"x": f32(x)}, s=f32(0.01))
    assert judged.verdict(y=first_row_lost(judged)) == "unchecked"


@pytest.mark.parametrize("ending", ["y = Identity(c)", "y = Cast<to=2>(c)", "y = Where(c, x, zero)"])
def test_close_calls_are_the_exception(ending):
    offsets = f16([4000] * 40 + [0] * 60)
    text = f"a = Add(x, k) b = Sub(a, k) c = Greater(b, zero) {ending}"
    judged = Judged(text, {"x": f16(np.linspace(0.6, 0.9, 100))}, k=offsets, zero=f16(0))
    flipped = (judged.golden["y"] * (np.arange(100) >= count) for count in (5, 40))
    assert [judged.verdict(y=y) for y in flipped] == ["ok", "unchecked"]


def test_one_masked_class_does_not_settle_a_toss_up():
    text = "a = Add(x, k) b = Sub(a, k) c = Add(b, mask) y = ArgMax<keepdims=0>(c)"
    x = f16(normal(50) * 0.2)
    judged = Judged(text, {"x": x}, k=f16(2000), mask=f16([0] * 49 + [-1e4]))
    assert [judged.verdict(y=y) for y in (x[:49].argmin(), 49)] == ["unchecked", "wrong"]


@pytest.mark.parametrize("ending", ["y = Identity(i)", "y = Cast<to=6>(i)", "t = Transpose(i) y = Transpose(t)"])
def test_a_ranking_holds_no_index_twice(ending):
    judged = Judged(f"s = Tanh(x) v, i = TopK(s, k) {ending}", {"x": f32([[0.1, 0.9, 0.900001, 0.5]] * 2)}, k=[2])
    assert [judged.verdict(y=[[2, 1], second]) for second in ([1, 2], [1, 1], [2, 2])] == ["ok", "wrong", "wrong"]


def test_nor_does_a_stored_ranking():
    x = f32([0.1, 0.9, 0.900001, 0.5])
    judged = Judged("s = Tanh(x) v, i = TopK(s, k) y = Identity(i)", {"x": x}, stored={"y": np.array([1, 1])}, k=[2])
    assert judged.examine(y=[2, 1]).mismatches


def test_scores_that_share_their_step_with_boxes():
    text = "b = Mul(x, k) q = QuantizeLinear(b, s) y = DequantizeLinear(q, s)"
    x = f32(np.random.default_rng(0).uniform(size=(100, 5)))
    judged = Judged(text, {"x": x}, k=f32([640] * 4 + [1]), s=f32(2.51))
    y = judged.golden["y"]
    assert judged.verdict(y=np.where(np.arange(5) == 4, 1 - y, y)) == "unchecked"
    assert judged.verdict(y=y + 2.51 * np.eye(100, 5)) == "ok"


def test_integers_that_are_all_within_a_step_of_zero():
    judged = Judged("a = Add(x, x) y = QuantizeLinear(a, s, z)", {"x": f32(normal(256) * 0.15)}, s=f32(1), z=np.int8(9))
    assert judged.verdict(y=np.full(256, 9)) == "unchecked"


@pytest.mark.parametrize(("text", "verdict"), [("y = Exp(x)", "unchecked"), ("y = Sigmoid(x)", "ok")])
def test_values_that_underflow_once_lowered(text, verdict):
    assert Judged(text, {"x": f32(normal(16) - 22)}).verdict(LOWERED, y=np.zeros(16)) == verdict


@pytest.mark.parametrize("fill", [-9e3, 1e3, 6e4])
def test_with_no_oracle_a_fill_is_nobodys_neighbour(fill):
    golden = f16([*normal(20), *[fill] * 100])
    found = without_oracle({"y": golden}).examine({"y": golden + f16(0.3) * (np.arange(120) < 20)}, Arithmetic())
    assert found.mismatches


def test_with_no_oracle_scores_in_one_row_with_boxes_are_unchecked():
    golden = f16(np.random.default_rng(0).uniform(size=(100, 5)) * [640, 640, 640, 640, 1]).ravel()
    reference, is_score = without_oracle({"y": golden}), np.arange(500) % 5 == 4
    assert reference.examine({"y": np.where(is_score, 1 - golden, golden)}, Arithmetic()).unchecked


def test_with_no_oracle_sums_near_zero_may_be_lost():
    golden = f16(normal(1000))
    found = without_oracle({"y": golden}).examine({"y": golden + f16(0.003)}, Arithmetic())
    assert (found.mismatches, found.unchecked) == ((), ())
