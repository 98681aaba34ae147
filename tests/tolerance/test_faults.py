"""Models × precisions × faults: what ONNX Runtime really computes is green, and no fault planted in it is."""

from functools import cache

import numpy as np
import pytest

from support.rule import Judged

RANDOM = np.random.default_rng(0)


def normal(*shape, scale=1.0):
    return RANDOM.normal(size=shape) * scale


def network(text, x, step, **constants):
    """`{h}` is a value that the int8 form quantises. The result is y, with its channels on the last axis."""
    return text, x, step, constants


MODELS = {
    "dense": network(
        "a = MatMul(x, w) {a} r = Relu(a_) b = MatMul(r, v) {b} y = Identity(b_)",
        normal(16, 32),
        {"a": 0.03, "b": 0.02},
        w=normal(32, 48, scale=0.18),
        v=normal(48, 8, scale=0.14),
    ),
    "conv": network(
        """c = Conv<pads=[1, 1, 1, 1]>(x, w) n = BatchNormalization(c, g, g, g, g) r = Relu(n) {r}
        y = Transpose<perm=[0, 2, 3, 1]>(r_)""",
        normal(1, 4, 12, 12),
        {"r": 0.04},
        w=normal(8, 4, 3, 3, scale=0.17),
        g=RANDOM.uniform(0.5, 1, 8),
    ),
    "attention": network(
        """q = MatMul(x, w) {q} t = Transpose(x) s = MatMul(q_, t) m = Add(s, mask) p = Softmax(m) o = MatMul(p, x)
        a = Add(o, x) y = LayerNormalization(a, g)""",
        normal(12, 16),
        {"q": 0.005},
        w=normal(16, 16, scale=0.05),
        mask=np.triu(np.full((12, 12), -1e4), 1),
        g=RANDOM.uniform(0.5, 1.5, 16),
    ),
    "boxes-beside-scores": network(
        "p = Mul(x, k) {p} s = Sigmoid(x) {s} y = Concat<axis=1>(p_, s_)",
        RANDOM.uniform(-2, 2, (40, 2)),
        {"p": 5.1, "s": 0.008},
        k=np.array(320.0),
    ),
    "beside-a-mask": network(
        "t = Tanh(x) {t} y = Where(keep, t_, fill)",
        normal(16, 8),
        {"t": 0.008},
        keep=np.arange(16)[:, None] < 5,
        fill=np.array(-6e4),
    ),
    "channels-of-many-scales": network(
        "m = MatMul(x, w) {m} y = Identity(m_)",
        normal(24, 16),
        {"m": 0.03 * np.logspace(1, -2, 4)},
        w=normal(16, 4, scale=0.25) * np.logspace(1, -2, 4),
    ),
    "softmax": network("a = Add(x, x) {a} y = Softmax(a_)", normal(4, 60), {"a": 0.05}),
    "long-sum": network(
        "a = Mul(x, x) {a} y = ReduceMean<axes=[0], keepdims=0>(a_)",
        RANDOM.uniform(0, 1, (2048, 4, 4)) * RANDOM.uniform(0.3, 1, (4, 4)),
        {"a": 0.008},
    ),
}
GAINS = {"float64": 1e-5, "float32": 1e-3, "float16": 0.03, "int8": 0.1}


@cache
def healthy(model, precision):
    text, x, steps, constants = MODELS[model]
    dtype, forms = "float32" if precision == "int8" else precision, {}
    for name, step in steps.items():
        forms[name] = f"{name}_ = Identity({name})"
        if precision == "int8":
            scale = f"{name}_step, {name}_zero"
            forms[name] = f"{name}_q = QuantizeLinear({name}, {scale}) {name}_ = DequantizeLinear({name}_q, {scale})"
            constants = {**constants, f"{name}_step": np.array(step), f"{name}_zero": np.zeros(np.shape(step), np.int8)}
    constants = {name: each.astype(dtype) if each.dtype.kind == "f" else each for name, each in constants.items()}
    judged = Judged(text.format(**forms), {"x": x.astype(dtype)}, **constants)
    return judged, judged.on_onnxruntime()["y"]


def planted(fault, y, gain):
    """Only among the small values, where they stand beside a mask or beside boxes."""
    rows = y.astype(np.float64).reshape(-1, y.shape[-1]).copy()
    live = rows[(rows > -1e4).all(1)]
    last = live[:, -1]
    match fault:
        case "zeroed":
            live[:] = 0
        case "negated":
            live *= -1
        case "scaled":
            live *= 1 + gain
        case "one channel":
            last *= 1 + 4 * gain
        case "one element":
            last[np.argsort(np.abs(last))[len(last) * 3 // 4]] *= -1
        case "shuffled":
            last[:] = np.roll(last, 1)
    rows[(rows > -1e4).all(1)] = live
    return rows.reshape(y.shape)


# ONNX Runtime has no float64 Conv.
TABLE = [(model, precision) for model in MODELS for precision in GAINS if (model, precision) != ("conv", "float64")]


@pytest.mark.parametrize(("model", "precision"), TABLE)
def test_no_healthy_run_is_red(model, precision):
    judged, y = healthy(model, precision)
    assert judged.verdict(y=y) == judged.verdict(**judged.on_onnxruntime(optimised=False)) == "ok"


@pytest.mark.parametrize(("model", "precision"), TABLE)
def test_no_fault_is_green(model, precision):
    judged, y = healthy(model, precision)
    faults = ["zeroed", "negated", "scaled", "one channel", "one element", "shuffled"]
    verdicts = {fault: judged.verdict(y=planted(fault, y, GAINS[precision])) for fault in faults}
    assert verdicts == dict.fromkeys(faults, "wrong")
