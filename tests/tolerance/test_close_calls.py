"""A decision that rounding could tip either way is not held against a runtime. Any other is."""

import numpy as np
import pytest

from opgold import Tolerance, integers, uniform
from support.rule import PLAIN, Judged
from support.runs import run_opgold
from support.text_models import parse, save

f32 = np.float32


def test_a_threshold_excuses_only_the_element_on_it():
    judged = Judged("t = Tanh(x) y = Greater(t, k)", {"x": np.arctanh(f32([0.5000002, 0.50001, 0.4]))}, k=0.5)
    assert [judged.verdict(y=y) for y in ([False, True, False], [True, False, False])] == ["ok", "wrong"]
    assert judged.reference.allowance("y", PLAIN).bound.tolist() == [1, 0, 0]


def test_a_pixel_may_round_either_way():
    judged = Judged("e = Exp(x) y = Cast<to=2>(e)", {"x": np.log(f32([100.00005, 100.5, 7.5]))})
    pixels = ([99, 100, 7], [101, 100, 7], [98, 100, 7], [100, 101, 7])
    assert [judged.verdict(y=y) for y in pixels] == ["ok", "wrong", "wrong", "wrong"]


def test_a_flip_too_rare_for_the_samples_still_reaches_a_sum():
    x = np.log(f32([[100.0002, 5.5], [100.5, 5.5]]))
    judged = Judged("e = Exp(x) f = Floor(e) y = MatMul(f, w)", {"x": x}, w=f32([1, 1]))
    assert [judged.verdict(y=y) for y in ([104, 105], [105, 104])] == ["ok", "wrong"]


def test_nearly_equal_scores_may_swap_with_what_they_select():
    text = "s = Tanh(x) v, i = TopK(s, k) y = Gather(t, i) j = Identity(i)"
    judged = Judged(text, {"x": f32([0.1, 0.9, 0.900001, 0.5, 0.3, 0.2])}, k=[5], t=f32([1, 2, 3, 4, 5, 6]))
    assert judged.verdict(j=[1, 2, 3, 4, 5], y=[2, 3, 4, 5, 6]) == "ok"
    assert judged.verdict(j=[2, 1, 4, 3, 5]) == judged.verdict(y=[2.5, 3, 4, 5, 6]) == "wrong"


@pytest.mark.parametrize("ending", ["y = Identity(i)", "y = Cast<to=6>(i)", "y = Cast<to=1>(i)"])
def test_only_a_near_tie_may_win(ending):
    judged = Judged(f"s = Tanh(x) i = ArgMax<keepdims=0>(s) {ending}", {"x": f32([0.5, -3, 0.5000002, 0.5000001, 0])})
    assert [judged.verdict(y=y) for y in range(5)] == ["ok", "wrong", "ok", "ok", "wrong"]


@pytest.mark.parametrize(
    ("text", "x", "wrong"),
    [
        ("s = Tanh(x) y = ArgMax<keepdims=0>(s)", [0.5, 0.5, 0], 1),  # ONNX says that the first wins
        ("y = ArgMax<keepdims=0>(x)", [0.5, 0.5000001], 0),  # nothing was computed
        ("y = Round(x)", [2.5, 1], [3, 1]),
        ("p = Mul(x, x) y = Floor(p)", [2, 1], [3, 1]),  # nothing was rounded
        ("t = Tanh(x) r = Relu(t) y = Sign(r)", [-1, 1], [1, 1]),
        ("t = Tanh(x) m = ReduceMax(t) y = Equal(t, m)", [0.3, 0.1, 0.2], [False, False, False]),
        ("s = Constant<value_float=2.0>() y = QuantizeLinear(x, s)", [5, 8], [3, 4]),
    ],
)
def test_exact_decisions_stay_exact(text, x, wrong):
    assert Judged(text, {"x": f32(x)}).verdict(y=wrong) == "wrong"


@pytest.mark.parametrize(("ending", "other"), [("y = ArgMax<keepdims=0>(s)", 0), ("y = Greater(s, k)", [False, False])])
def test_a_toss_up_is_neither_right_nor_wrong(ending, other):
    judged = Judged(f"s = Tanh(x) {ending}", {"x": np.arctanh(f32([0.5000001, 0.5000002]))}, k=0.5)
    assert judged.verdict(y=other) == "unchecked"


def test_a_close_call_may_decide_a_shape():
    text = "t = Tanh(x) g = Greater(t, k) y = NonZero(g)"
    close, clear = (Judged(text, {"x": np.arctanh(f32([first, 0.6]))}, k=0.5) for first in (0.5000002, 0.51))
    assert [close.verdict(y=[[1]]), clear.verdict(y=[[1]])] == ["unchecked", "wrong"]


def test_a_close_call_may_take_the_other_branch():
    text = """g (float x) => (float y) { t = Tanh(x) c = Greater(t, k)
        y = If(c) <then_branch = a () => (float p) { p = Abs(k) }, else_branch = b () => (float n) { n = Neg(k) }> }"""
    judged = Judged(parse(text, k=f32(0.5)), {"x": np.array(np.arctanh(0.5000002), f32)})
    assert [judged.verdict(y=y) for y in (-0.5, 0.1)] == ["ok", "wrong"]


def quantised_layers(count, tolerance=None, ending="y = Identity({})"):
    text = " ".join(
        f"m{i} = MatMul(h{i}, w{i}) q{i} = QuantizeLinear(m{i}, s, z) h{i + 1} = DequantizeLinear(q{i}, s, z)"
        for i in range(count)
    )
    weights = {f"w{i}": uniform(-0.22, 0.22, shape=(64, 64)) for i in range(count)}
    text, inputs = f"{text} {ending.format(f'h{count}')}", {"h0": uniform(shape=(8, 64))}
    judged = Judged(text, inputs, tolerance=tolerance, s=2.0**-6, z=np.int8(0), **weights)
    return lambda steps: judged.verdict(y=judged.golden["y"] + steps * 2.0**-6 * (np.arange(64) == 0))


def test_steps_add_up_through_layers_but_not_in_one():
    one, many, strict = (quantised_layers(*each) for each in ((1,), (8,), (8, Tolerance(steps=1))))
    assert (one(1), one(2)) == (strict(1), strict(2)) == (many(4), many(15)) == ("ok", "wrong")


def test_a_step_passes_through_what_follows_it():
    negated, summed = (quantised_layers(1, ending=each) for each in ("y = Neg({})", "y = MatMul({}, w0)"))
    assert (negated(1), negated(2)) == (summed(1), summed(4)) == ("ok", "wrong")


def test_a_step_away_from_zero_may_be_rounded():
    text = "t = Tanh(x) q = QuantizeLinear(t, s) d = DequantizeLinear(q, s) y = Neg(d)"
    judged = Judged(text, {"x": f32([0.0113, 0.5, 0.9])}, s=f32(0.023))
    rest, rounded = judged.golden["y"][1:], np.nextafter(f32(0.023), f32(1))
    assert [judged.verdict(y=[-first, *rest]) for first in (rounded, 0.0231)] == ["ok", "wrong"]


def test_only_a_value_near_a_tie_flips_on_its_way_to_an_integer_kernel():
    text = "a = Add(x, x) q = QuantizeLinear(a, s) y = MatMulInteger(q, w)"
    judged = Judged(text, {"x": f32([[5.245], [5.2]])}, s=f32(1), w=np.uint8([[3]]))
    assert [judged.verdict(y=y) for y in ([[33], [30]], [[30], [33]])] == ["ok", "wrong"]


def test_what_follows_a_decision_still_rounds_as_little():
    x = np.float16([0.9995, *np.linspace(1.3, 1.35, 40)])
    judged = Judged("p = Mul(x, x) f = Floor(p) a = Add(f, x) y = Sub(a, k)", {"x": x}, k=np.float16(2.25))
    y = judged.on_onnxruntime()["y"]
    faulty = np.where(np.arange(41) % 2, y + 0.015, y)
    allowed = judged.reference.allowance("y", PLAIN).bound[1:]
    assert [judged.verdict(y=y), judged.verdict(y=faulty), allowed.max() < 0.006] == ["ok", "wrong", True]


def test_a_step_that_was_needed_is_noted():
    judged = Judged("t = Tanh(x) y = QuantizeLinear(t, s)", {"x": f32([0.1, 0.2, 0.3])}, s=0.01)
    assert judged.examine().notes == ()
    assert judged.examine(y=judged.golden["y"] + [0, 1, 0]).notes[0].startswith("y: 1 of 3 pass only")
    assert judged.verdict(y=judged.golden["y"] + [0, 2, 0]) == "wrong"


@pytest.mark.parametrize(("steps", "allowed"), [(None, 1), (0, 0), (3, 3)])
def test_each_channel_has_its_own_step(steps, allowed):
    scale, text = f32([1, 0.001]), "a = Add(x, x) q = QuantizeLinear(a, s, z) y = DequantizeLinear(q, s, z)"
    x = f32([[20.1, 0.0201], [-9.1, 0.0301]])
    judged = Judged(text, {"x": x}, tolerance=Tolerance(steps=steps), s=scale, z=np.zeros(2, np.int8))
    assert judged.verdict(y=judged.golden["y"] + scale * allowed) == "ok"
    assert judged.verdict(y=judged.golden["y"] + scale * [0, allowed + 1]) == "wrong"


@pytest.mark.parametrize(
    ("text", "x"),
    [
        (
            "a = QLinearMatMul(x, s, z, w, t, z, s, z) y = QLinearMatMul(a, s, z, w, t, z, s, z)",
            integers(64, 192, shape=(64, 32), dtype="uint8"),
        ),
        (
            """e = Tanh(x) q, step, zero = DynamicQuantizeLinear(e) i = MatMulInteger(q, w, zero, z)
            f = Cast<to=1>(i) y = Mul(f, step)""",
            uniform(shape=(64, 32)),
        ),
    ],
)
def test_integer_kernels(text, x):
    w = integers(64, 192, shape=(32, 32), dtype="uint8")
    judged = Judged(text, {"x": x}, w=w, s=f32(0.03), t=f32(0.005), z=np.uint8(128))
    y = judged.on_onnxruntime()["y"]
    assert [judged.verdict(y=y), judged.verdict(y=y * 0.96)] == ["ok", "wrong"]


def test_a_quantised_model_gets_no_steps_against_its_float_original(tmp_path):
    rounding = "q = QuantizeLinear(m, s, z) h = DequantizeLinear(q, s, z)"
    weights = {"w": uniform(-0.2, 0.2, shape=(64, 64)), "s": 2.0**-6, "z": np.int8(0)}
    for name, middle in (("float", "h = Identity(m)"), ("int8", rounding)):
        layers = f"a = MatMul(x, w) m = MatMul(a, w) {middle} y = MatMul(h, w)"
        save(tmp_path / f"{name}.onnx", f"g (float[32,64] x) => (float[32,64] y) {{ {layers} }}", **weights)
    run = run_opgold("compare", "float.onnx", "int8.onnx", cwd=tmp_path)
    assert [record["outcome"] for record in run.records] == ["ok", "wrong"]


def test_a_quantised_convolution_may_have_one_zero_point_for_many_scales():
    constants = {"s": np.float32(0.1), "z": np.uint8(3), "w": np.uint8([5, 9]).reshape(2, 1, 1, 1)}
    text = "q = QLinearConv(x, s, z, w, each, z, s, z) r = DequantizeLinear(q, s, z) y = Exp(r)"
    judged = Judged(text, {"x": np.uint8([[[[20, 40]]]])}, each=np.float32([0.1, 0.2]), **constants)
    assert [judged.verdict(y=judged.golden["y"] * gain) for gain in (np.float32(1.1), 2)] == ["ok", "wrong"]
