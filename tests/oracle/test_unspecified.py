"""What ONNX leaves open is withheld, but only for the values that meet it."""

import numpy as np
import onnx
import pytest

from opgold import Onnx
from opgold.golden.oracle import OracleFailed, evaluate
from support.runs import run_opgold

f32, i32, i64, u8, nan, inf = np.float32, np.int32, np.int64, np.uint8, np.nan, np.inf
SCATTER = {"i": i64([1, -1]), "j": i64([[1], [-1]]), "d": f32([0, 0])}
# The node, an x for which it is open, a near one for which it is not, its other inputs, and words of the reason.
OPEN = [
    ("Add(x, k)", i32([2**31 - 1]), i32([2**31 - 2]), {"k": i32(1)}, "int32 overflows"),
    ("Add(x, k)", i64([2**63 - 1]), i64([2**63 - 2]), {"k": i64(1)}, "int64 overflows"),
    ("Sub(x, k)", u8([0]), u8([1]), {"k": u8(1)}, "uint8 overflows"),
    ("Abs(x)", np.int8(-128), np.int8(-127), {}, "int8 overflows"),
    ("Div(x, k)", i32([-(2**31)]), i32([1 - 2**31]), {"k": i32(-1)}, "int32 overflows"),
    ("MatMul(x, x)", i32([[46341]]), i32([[46340]]), {}, "int32 overflows"),
    ("CumSum(x, a)", i32([2**30, 2**30, -1]), i32([2**30, -1, 2**30]), {"a": i64(0)}, "int32 overflows"),
    ("ReduceProd(x)", i32([70000, 70000]), i32([7000, 7000]), {}, "int32 overflows"),
    ("ReduceL2(x)", i64([-(2**63)]), i64([1 - 2**63]), {}, "int64 overflows"),
    ("MatMulInteger(x, x)", np.full(33026, 255, u8), np.full(33025, 255, u8), {}, "overflows int32"),
    *((f"{op}(k, x)", i32([1, 0]), i32([1, 2]), {"k": i32(5)}, "division by zero") for op in ("Div", "Mod")),
    ("Pow(x, k)", i32([2]), i32([-1]), {"k": i32(-1)}, "negative power"),
    ("Pow(x, k)", i32([-4]), i32([4]), {"k": f32(0.5)}, "stands for NaN"),
    ("Pow(x, k)", f32([-inf]), f32([-1]), {"k": f32(0.5)}, "root of minus infinity"),
    ("ReduceLogSum(x)", i32([1, -1]), i32([2, -1]), {}, "stands for NaN or an infinity"),
    ("ReduceLogSumExp(x)", i32([-3, -7]), i32([3, -7]), {}, "between two integers"),
    ('Resize<mode="linear">(x, "", s)', u8([0, 1]), u8([0, 4]), {"s": f32([2])}, "between two integers"),
    ('Resize<mode="linear">(x, "", s)', f32([0, inf]), f32([0, 1]), {"s": f32([2])}, "spreads NaN"),
    ('BitShift<direction="LEFT">(k, x)', u8([8]), u8([7]), {"k": u8(3)}, "shift by all"),
    ("ReduceMean<axes=[1]>(x)", np.zeros((2, 0), f32), np.zeros((0, 0), f32), {}, "mean of nothing"),
    ("Cast<to=2>(x)", f32([256]), f32([255.9, -0.9]), {}, "becomes in uint8"),
    ("Cast<to=7>(x)", f32([2**63]), f32([-(2**63)]), {}, "becomes in int64"),
    ("CastLike(x, k)", f32([nan]), i64([2**40]), {"k": i32(0)}, "becomes in int32"),
    ("QuantizeLinear(x, s)", f32([nan]), f32([inf]), {"s": f32(1)}, "NaN is quantised"),
    ("ArgMax(x)", f32([1, nan]), f32([1, inf]), {}, "NaN ranks"),
    ("MaxPool<kernel_shape=[2]>(x)", f32([[[1, nan]]]), f32([[[1, -inf]]]), {}, "NaN ranks"),
    ("ScatterElements(d, i, x)", f32([1, 2]), f32([nan, nan]), SCATTER, "two updates"),
    ("ScatterND(d, j, x)", f32([1, 2]), f32([2, 2]), SCATTER, "two updates"),
    ("Clip(x, k)", f32([inf]), f32([-inf]), {"k": f32(0)}, "has no max"),
    (
        'GridSample<mode="bicubic", padding_mode="border">(k, x)',
        f32([[[[-1.1, 0]]]]),
        f32([[[[-1, 0]]]]),
        {"k": f32([[[[1, 9], [4, 6]]]])},
        "beyond the border",
    ),
    (
        'GridSample<mode="bicubic", padding_mode="border", align_corners=1>(k, x)',
        f32([[[[0, 2.9]]]]),
        f32([[[[2, 3]]]]),
        {"k": f32([[[[1, 9, 2], [4, 6, 8]]]])},
        "beyond the border",
    ),
    ("Squeeze(x, a)", f32([1]), f32([1, 2]), {"a": i64([])}, "empty list of axes"),
    ('ai.onnx.ml.Normalizer<norm="MAX">(x)', f32([[-8, 2]]), f32([[8, -2]]), {}, "largest magnitude"),
]


def model_of(text, inputs):
    built = Onnx(text, domains={"ai.onnx.ml": 1}, outputs={"y": "float"}).build(inputs)
    model = onnx.load_from_string(built.data)
    model.graph.output[0].ClearField("type")
    return model


def oracle(text, inputs):
    inputs = {name: np.asarray(value) for name, value in inputs.items()}
    return evaluate(model_of(text, inputs), inputs)["y"]


@pytest.mark.parametrize(("node", "left_open", "near", "others", "words"), OPEN, ids=[row[0] for row in OPEN])
def test_only_the_values_that_meet_it_are_withheld(node, left_open, near, others, words):
    with pytest.raises(OracleFailed, match=f"ONNX does not say .*{words}"):
        oracle(f"y = {node}", {"x": left_open, **others})
    assert isinstance(oracle(f"y = {node}", {"x": near, **others}), np.ndarray)


def test_an_unsorted_top_k_has_no_order_unless_k_is_one():
    text = "y, i = TopK<sorted=0>(x, k)"
    assert oracle(text, {"x": f32([1, 3, 2]), "k": i64([1])}).tolist() == [3]
    with pytest.raises(OracleFailed, match="in what order"):
        oracle(text, {"x": f32([1, 3, 2]), "k": i64([2])})


def test_an_empty_input_does_not_excuse_shapes_that_do_not_fit():
    with pytest.raises(OracleFailed, match="fails at MatMul"):
        oracle("y = MatMul(x, k)", {"x": np.zeros((0, 2), f32), "k": np.zeros((3, 1), f32)})


def test_the_runtime_is_not_blamed(tmp_path):
    inputs = {"x": i32([70000, 70000])}
    (tmp_path / "test_data_set_0").mkdir()
    (tmp_path / "model.onnx").write_bytes(Onnx("y = ReduceProd(x)").build(inputs).data)
    np.savez(tmp_path / "test_data_set_0/inputs.npz", **inputs)
    run = run_opgold("check", str(tmp_path))
    assert list(run.by_case("outcome").values()) == ["unavailable"]
    assert "int32 overflows, as at ReduceProd 'y'" in " ".join(run.output.split())
