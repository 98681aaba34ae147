"""Products that a runtime may do in 8 bits get that much room, and the others none."""

import numpy as np
import pytest

from opgold import Case, Onnx, Session, integers, uniform
from opgold.formats.onnx.graphs import read_onnx
from opgold.golden.tolerance import Arithmetic
from opgold.suite.inputs import materialise
from support.rule import Judged

X = materialise({"x": uniform(shape=(8, 256))})
IN_INT8 = Arithmetic(weight_only_in_int8=True)
WEIGHTS = {"w": integers(-100, 100, shape=(256, 24), dtype="int8"), "s": 0.01}
WEIGHT_ONLY = "v = DequantizeLinear(w, s) y = MatMul(x, v)"


def n_bits(level):
    model = Onnx(
        f"y = com.microsoft.MatMulNBits<K=256, N=24, block_size=32, accuracy_level={level}>(x, w, s)",
        constants={"w": integers(0, 256, shape=(24, 8, 16), dtype="uint8"), "s": uniform(0.01, 0.02, shape=(24, 8))},
        domains={"com.microsoft": 1},
        outputs={"y": "float[8,24]"},
    )
    return model.build(X)


def rounded(x, block):
    blocks = x.reshape(-1, block)
    step = np.abs(blocks).max(1, keepdims=True) / 127
    return (np.rint(blocks / step) * step).reshape(x.shape)


@pytest.mark.parametrize("block", [32, 256])
@pytest.mark.parametrize(("level", "verdict"), [(0, "wrong"), (1, "wrong"), (2, "wrong"), (4, "ok")])
def test_only_level_4_may_quantise_its_input(level, verdict, block):
    y = Judged(read_onnx(n_bits(0)), {"x": rounded(X["x"], block)}).golden["y"]
    assert Judged(read_onnx(n_bits(level)), X).verdict(y=y) == verdict


def test_level_4_still_shows_faults():
    judged = Judged(read_onnx(n_bits(4)), X)
    y = judged.on_onnxruntime()["y"]
    assert [judged.verdict(y=each) for each in (y, y * 1.03, y * 0)] == ["ok", "wrong", "wrong"]


def test_dequantised_weights_get_room_only_where_the_target_declares_it():
    y = Judged(WEIGHT_ONLY, {"x": rounded(X["x"], 32)}, **WEIGHTS).golden["y"]
    judged = Judged(WEIGHT_ONLY, X, **WEIGHTS)
    assert (judged.verdict(y=y), judged.verdict(IN_INT8, y=y)) == ("wrong", "ok")
    assert judged.verdict(IN_INT8, y=y * 1.03) == "wrong"


def test_a_factor_that_the_model_quantises_gets_no_more():
    text = "q = QuantizeLinear(x, s, z) r = DequantizeLinear(q, s, z) v = DequantizeLinear(w, s) y = MatMul(r, v)"
    judged = Judged(text, X, z=np.uint8(128), **WEIGHTS)
    assert judged.verdict(IN_INT8, y=judged.golden["y"] * 1.002) == "wrong"


@pytest.mark.parametrize(
    ("runtime", "config", "outcome"),
    [
        ("onnxruntime", {}, "ok"),
        ("onnxruntime", {"session.qdq_matmulnbits_accuracy_level": "1"}, "wrong"),
        ("onnxruntime:unoptimised", {}, "wrong"),
    ],
)
def test_onnxruntime_declares_it_unless_it_is_turned_off(runtime, config, outcome):
    """The expected outputs are themselves a little off, so only the room for 8 bits lets them pass."""
    expected = {"y": Judged(WEIGHT_ONLY, X, **WEIGHTS).golden["y"] * np.float32(1.001)}
    model = Onnx(WEIGHT_ONLY, constants=WEIGHTS)
    case = Case("product", model, inputs=X, expected=expected, options={"session_config": config})
    with Session() as session:
        (result,) = session.check(case, runtime=runtime)
    assert result.outcome == outcome
