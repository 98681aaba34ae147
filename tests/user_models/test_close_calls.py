"""A decision that rounding could tip either way is not held against a runtime. Any other is."""

import numpy as np
import pytest

from opgold import Case, Onnx, Tolerance, uniform
from opgold.engine import goldens
from opgold.golden.compare import allowance, examine
from opgold.sources.tests import case_test
from support.runs import run_opgold
from support.text_models import save

f32 = np.float32


@pytest.fixture
def judge(session):
    def build(text, inputs, tolerance=None, **constants):
        case = Case("c", Onnx(text, constants=constants), inputs=inputs, tolerance=tolerance or Tolerance())
        test, harness = case_test(case), session.engine.harness
        golden = goldens.find(test, harness)
        return golden.outputs, goldens.reference(test, golden, harness)._rules(None)

    return build


def passes(judged, **actual):
    golden, rules = judged
    found = examine(
        {**golden, **{name: np.asarray(v, golden[name].dtype) for name, v in actual.items()}}, golden, rules
    )
    return not found.faults and not found.doubts


def test_a_threshold_excuses_only_the_element_on_it(judge):
    judged = judge("t = Tanh(x) y = Greater(t, k)", {"x": np.arctanh(f32([0.500001, 0.6, 0.4]))}, k=0.5)
    assert passes(judged, y=[False, True, False])
    assert not passes(judged, y=[True, False, False])
    assert allowance("y", judged[0]["y"], judged[1]).round().tolist() == [1, 0, 0]


def test_a_pixel_may_round_either_way(judge):
    judged = judge("e = Exp(x) y = Cast<to=2>(e)", {"x": np.log(f32([100.0001, 100.5, 7.5]))})
    assert passes(judged, y=[99, 100, 7])
    assert not passes(judged, y=[98, 100, 7])
    assert not passes(judged, y=[100, 101, 7])


def test_nearly_equal_scores_may_swap_with_what_they_select(judge):
    text = "s = Tanh(x) v, i = TopK(s, k) y = Gather(t, i) j = Identity(i)"
    judged = judge(text, {"x": f32([0.1, 0.9, 0.900001, 0.5, 0.3, 0.2])}, k=[5], t=f32([1, 2, 3, 4, 5, 6]))
    assert passes(judged, j=[1, 2, 3, 4, 5], y=[2, 3, 4, 5, 6])
    assert not passes(judged, j=[2, 1, 4, 3, 5])


@pytest.mark.parametrize(
    ("text", "x", "wrong"),
    [
        ("s = Tanh(x) y = ArgMax<keepdims=0>(s)", [0.5, 0.5], 1),  # ONNX says that the first wins
        ("y = ArgMax<keepdims=0>(x)", [0.5, 0.5000001], 0),  # nothing was computed
        ("y = Round(x)", [2.5, 1], [3, 1]),
        ("p = Mul(x, x) y = Floor(p)", [2.0000002, 1], [3, 1]),  # IEEE 754 fixes a product
        ("t = Tanh(x) r = Relu(t) y = Sign(r)", [-1, 1], [1, 1]),
    ],
)
def test_exact_decisions_stay_exact(judge, text, x, wrong):
    golden, rules = judge(text, {"x": f32(x)})
    assert examine({"y": np.asarray(wrong, golden["y"].dtype)}, golden, rules).faults


def test_a_toss_up_is_neither_right_nor_wrong(judge):
    golden, rules = judge("s = Tanh(x) y = ArgMax<keepdims=0>(s)", {"x": f32([0.5, 0, 0.500001])})
    found = examine({"y": np.array(0)}, golden, rules)
    assert (found.faults, len(found.doubts)) == ([], 1)


def quantised_layers(judge, count, tolerance=None):
    text = " ".join(
        f"m{i} = MatMul(h{i}, w{i}) q{i} = QuantizeLinear(m{i}, s, z) h{i + 1} = DequantizeLinear(q{i}, s, z)"
        for i in range(count)
    )
    weights = {f"w{i}": uniform(-0.22, 0.22, shape=(64, 64)) for i in range(count)}
    judged = judge(text, {"h0": uniform(shape=(8, 64))}, tolerance, s=2.0**-6, z=np.int8(0), **weights)
    ((name, golden),) = judged[0].items()
    return lambda steps, every=1: passes(judged, **{name: golden + steps * 2.0**-6 * (np.arange(64) % every == 0)})


def test_steps_add_up_through_layers_but_not_in_one(judge):
    one, many, strict = (quantised_layers(judge, *each) for each in ((1,), (8,), (8, Tolerance(steps=1))))
    assert (one(1), one(2, every=64)) == (True, False)
    assert (strict(1), strict(2, every=64)) == (True, False)
    assert (many(5, every=32), many(15, every=64)) == (True, False)
    assert not many(5)  # any element may drift that far, but not all of them


def test_a_step_that_was_needed_is_noted(judge):
    golden, rules = judge("t = Tanh(x) y = QuantizeLinear(t, s)", {"x": f32([0.1, 0.2, 0.3])}, s=0.01)
    assert examine(golden, golden, rules).notes == []
    assert examine({"y": golden["y"] + np.uint8([0, 1, 0])}, golden, rules).notes[0].startswith("y: 1 of 3 pass only")


def test_a_quantised_model_gets_no_leeway_against_its_float_original(tmp_path):
    rounding = "q = QuantizeLinear(m, s, z) h = DequantizeLinear(q, s, z)"
    weights = {"w": uniform(-0.2, 0.2, shape=(64, 64)), "s": 2.0**-6, "z": np.int8(0)}
    for name, middle in (("float", "h = Identity(m)"), ("int8", rounding)):
        layers = f"a = MatMul(x, w) m = MatMul(a, w) {middle} y = MatMul(h, w)"
        save(tmp_path / f"{name}.onnx", f"g (float[32,64] x) => (float[32,64] y) {{ {layers} }}", **weights)
    run = run_opgold("compare", "float.onnx", "int8.onnx", cwd=tmp_path)
    assert [record["outcome"] for record in run.records] == ["ok", "wrong"]
