"""Precision, structure, and what the oracle says when it has no answer."""

from contextlib import closing

import numpy as np
import onnx
import pytest

from opgold.engine.oracle import Oracle
from opgold.formats.onnx.graphs import onnx_artifact
from opgold.golden.asking import exact_outputs
from opgold.golden.oracle import OracleFailed, evaluate
from opgold.golden.unknown import Unknown
from opgold.golden.walk import Walk
from opgold.zoo import trace
from support.text_models import parse

f32 = np.float32
X = {"x": f32([1, 2])}


def outputs(text, inputs=X):
    return Walk(parse(text)).outputs(inputs)


def kinds(text, inputs=X):
    found = outputs(text, inputs).items()
    return {
        name: ("random" if each.random else "unknown") if isinstance(each, Unknown) else "known" for name, each in found
    }


def test_it_computes_in_float64_in_subgraphs_and_functions_too():
    model = parse(
        """g (float[1] x, float[1] big, bool c) => (float[1] main, float[1] branch, float[1] call) {
            s = Add(x, big) main = Sub(s, big) call = local.Cancel(x, big)
            branch = If(c) <then_branch = t () => (float[1] r) { r = Sub(s, big) },
                            else_branch = e () => (float[1] q) { q = Neg(x) }> }
        <domain: "local", opset_import: ["": 17]> Cancel (a, b) => (y) { t = Add(a, b) y = Sub(t, b) }"""
    )
    found = evaluate(model, {"x": f32([1]), "big": f32([1e9]), "c": np.array(True)})
    assert {name: (value.dtype, value.item()) for name, value in found.items()} == dict.fromkeys(found, (f32, 1.0))


def test_it_keeps_the_rounding_that_the_model_asks_for():
    text = (
        "g (float x, float k) => (float y, float z) { p = Mul(x, k) y = Floor(p) h = Cast<to=10>(k) z = Cast<to=1>(h) }"
    )
    assert outputs(text, {"x": np.array(10, f32), "k": np.array(0.7, f32)}) == {"y": 7, "z": np.float16(0.7)}


def test_a_trace_has_every_value_at_its_own_type():
    model = parse("g (float[2] x) => (float[2] y) <float[1] k = {3}> { t = Mul(x, k) y = Neg(t) }")
    found = {name: (value.dtype, value.tolist()) for name, value in trace(model, X).items()}
    assert found == {"x": (f32, [1, 2]), "k": (f32, [3]), "t": (f32, [3, 6]), "y": (f32, [-3, -6])}


def test_unsorted_nodes_and_sparse_weights():
    model = parse("g (float[2] x) => (float[2] y) { y = Neg(t) t = Add(x, k) }")
    parts = onnx.numpy_helper.from_array(f32([5]), "k"), onnx.numpy_helper.from_array(np.int64([1]))
    model.graph.sparse_initializer.append(onnx.helper.make_sparse_tensor(*parts, [2]))
    assert evaluate(model, X)["y"].tolist() == [-1, -7]


def test_what_is_unknown_spreads_only_to_what_it_feeds():
    text = """g (float[2] x) => (float[2] plain, float[2] lacking, float[2] noisy, float[2] both, int64[1] size) {
        plain = Neg(x) a = com.microsoft.SampleOp(x) lacking = Neg(a)
        r = RandomNormalLike(x) noisy = Add(x, r) both = Add(a, noisy) size = Shape(noisy) }"""
    assert kinds(text) == {"plain": "known", "lacking": "unknown", "noisy": "random", "both": "random", "size": "known"}
    with pytest.raises(OracleFailed, match=r"lacks the operator com\.microsoft\.SampleOp"):
        evaluate(parse(text), X)


@pytest.mark.parametrize(("scale", "kind"), [([0, 0], "known"), ([0, 1e-9], "random")])
def test_noise_times_zero_is_no_noise(scale, kind):
    text = """g (float[2] x, float[2] k) => (float[2] y) {
        r = RandomNormalLike(x) a = Mul(r, x) n = Mul(a, k) y = Add(x, n) }"""
    assert kinds(text, {**X, "k": f32(scale)}) == {"y": kind}


@pytest.mark.parametrize(
    ("ratio", "training", "kind"), [(0.5, False, "known"), (0, True, "known"), (0.5, True, "random")]
)
def test_dropout_is_random_only_in_training(ratio, training, kind):
    text = "g (float[2] x, float r, bool t) => (float[2] y) { y = Dropout<seed=1>(x, r, t) }"
    assert kinds(text, {**X, "r": np.array(ratio, f32), "t": np.array(training)}) == {"y": kind}


@pytest.mark.parametrize(
    "branch", ["r = RandomUniformLike(x)", "r = Neg(noise)", "a = com.microsoft.SampleOp(x) r = Bernoulli(a)"]
)
@pytest.mark.parametrize(("taken", "kind"), [(True, "random"), (False, "known")])
def test_only_the_branch_that_is_taken_counts(branch, taken, kind):
    text = f"""g (float[2] x, bool c) => (float[2] y) {{ noise = RandomNormalLike(x)
        y = If(c) <then_branch = t () => (float[2] r) {{ {branch} }},
                   else_branch = e () => (float[2] q) {{ q = Neg(x) }}> }}"""
    assert kinds(text, {**X, "c": np.array(taken)}) == {"y": "random" if "SampleOp" in branch else kind}


def bounded(text, inputs, seconds=60, memory_mb=1000):
    model = onnx_artifact(parse(text))
    with closing(Oracle()) as oracle:
        return exact_outputs(lambda question: oracle.ask(question, model, inputs, seconds, memory_mb, {}), model)


def test_a_loop_without_end_is_given_up_and_the_next_question_answered():
    text = """g (float[2] x, int64 n) => (float[2] first, float[2] y, float[2] r) { first = Neg(x)
        y = Loop(n, "", x) <body = b (int64 i, bool c, float[2] v) => (bool d, float[2] w) {
            d = Identity(c) w = Neg(v) }>
        r = RandomNormalLike(y) }"""
    found = bounded(text, {**X, "n": np.array(2**62)}, seconds=1)
    assert "--timeout" in found["y"].cause
    assert found["r"].random
    assert bounded(text, {**X, "n": np.array(3)})["y"].tolist() == [-1, -2]


def test_memory_is_bounded():
    text = "g (int64[1] n) => (float[1] y) { big = ConstantOfShape<value=float[1] {1}>(n) y = ReduceSum(big) }"
    assert "--max-memory-mb" in bounded(text, {"n": np.int64([200 << 20])}, memory_mb=300)["y"].cause
    assert bounded(text, {"n": np.int64([1 << 20])}, memory_mb=300)["y"].tolist() == [1 << 20]


@pytest.mark.parametrize(
    ("opset", "text"),
    [
        (17, "g (float[2] x) => (string[2] y) { y = Cast<to=8>(x) }"),
        (10, "g (float[2] x) => (float[1] y) <float[1] s = {0.6}> { y = Resize(x, s) }"),
    ],
)
def test_what_onnx_leaves_open_has_no_golden(opset, text):
    with pytest.raises(OracleFailed, match="ONNX does not say"):
        evaluate(parse(text, opset), X)
