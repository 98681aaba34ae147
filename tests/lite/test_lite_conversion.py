import numpy as np
import pytest

from opgold import integers, uniform
from opgold.extend import Unconvertible
from opgold.formats.lite.file import LiteFile
from support.lite_runs import converted, model_of
from support.right import right_outputs

IMAGE = {"x": uniform(shape=(2, 4, 5, 7))}
BYTES = {"x": integers(0, 256, shape=(2, 4, 5, 7), dtype="uint8")}
SIGNED = {"x": integers(-128, 128, shape=(2, 4, 5, 7), dtype="int8")}
CONSTANTS = {
    "w": uniform(shape=(3, 4, 2, 2)),
    "halves": uniform(shape=(6, 2, 2, 2)),
    "matrix": uniform(shape=(6, 3)),
    "wu": integers(0, 256, shape=(3, 4, 2, 2), dtype="uint8"),
    "wi": integers(-127, 128, shape=(3, 4, 2, 2), dtype="int8"),
    "b": integers(-900, 900, shape=(3,), dtype="int32"),
    "fine": np.float32(0.013),
    "coarse": np.float32(0.07),
    "tiny": np.float32(0.001),
    "full_range": np.float32(1 / 255),
    "huge": np.float32(1e6),
    "scales": np.float32([0.01, 0.02, 0.03]),
    "input_scales": np.float32([0.01, 0.02, 0.03, 0.04]),
    "u": np.uint8(120),
    "i": np.int8(-7),
    "crop": [0, 0, -1, 0, 0, 0, 0, 0],
    "margins": [0, 0, 1, 0, 0, 0, 2, 1],
}


def made(text, inputs, opset=19):
    used = {name: value for name, value in CONSTANTS.items() if name in text}
    return model_of(text, inputs, constants=used, opset=opset)


def quantised(text, zero="u", scale="coarse"):
    """Wraps nodes that go from `r` to `s`."""
    return f"r = DequantizeLinear(x, fine, {zero}) {text} y = QuantizeLinear(s, {scale}, {zero})"


@pytest.mark.parametrize(
    ("text", "inputs", "kernels"),
    [
        ("c = Conv(x, w) y = Relu(c)", IMAGE, {"CONV_2D": 1}),
        ("c = Conv(x, w) r = Relu(c) y = Add(c, r)", IMAGE, {"CONV_2D": 1, "RELU": 1, "ADD": 1}),
        ("y = Conv<pads=[0,0,1,1]>(x, w)", IMAGE, {"CONV_2D": 1}),
        ("y = Conv<pads=[1,1,0,0]>(x, w)", IMAGE, {"PAD": 1, "CONV_2D": 1}),
        ("y = MaxPool<kernel_shape=[2,2], pads=[1,1,0,0]>(x)", IMAGE, {"PADV2": 1, "MAX_POOL_2D": 1}),
        ("y = Identity(x) z = Identity(x)", IMAGE, {"RESHAPE": 2}),
        ("k = Constant<value_float=2.5>() y = Mul(x, k)", IMAGE, {"MUL": 1}),
        (
            "c = Conv(x, w) p = GlobalAveragePool(c) f = Flatten(p) y = Gemm<transB=1>(f, matrix)",
            IMAGE,
            {"CONV_2D": 1, "MEAN": 1, "FULLY_CONNECTED": 1},
        ),
        # The mixed types that ONNX Runtime's quantiser writes, and a bias on a grid of its own.
        (quantised("k = DequantizeLinear(wi, fine) s = Conv(r, k)"), BYTES, {"CONV_2D": 1}),
        (
            quantised("k = DequantizeLinear(wu, fine, u) d = DequantizeLinear(b, fine) s = Conv(r, k, d)"),
            BYTES,
            {"CONV_2D": 1},
        ),
        (
            quantised("q = QuantizeLinear(w, fine, u) k = DequantizeLinear(q, fine, u) s = Conv(r, k)"),
            BYTES,
            {"CONV_2D": 1},
        ),
        (quantised("s = Conv(r, w)"), BYTES, {"DEQUANTIZE": 1, "CONV_2D": 1, "QUANTIZE": 1}),
        ("k = DequantizeLinear<axis=0>(wi, scales) y = Conv(x, k)", IMAGE, {"CONV_2D": 1}),
        (
            quantised("o = DequantizeLinear(z, coarse, u) s = Concat<axis=1>(r, o)"),
            {**BYTES, "z": BYTES["x"]},
            {"CONCATENATION": 1},
        ),
        (quantised("s = Concat<axis=1>(r, r)", "i"), SIGNED, {"QUANTIZE": 2, "CONCATENATION": 1}),
        (quantised("s = MaxPool<kernel_shape=[2,2]>(r)"), BYTES, {"MAX_POOL_2D": 1, "QUANTIZE": 1}),
        (quantised("s = Softmax<axis=1>(r)", scale="full_range"), BYTES, {"SOFTMAX": 1, "QUANTIZE": 1}),
        (quantised("s = Tanh(r)", "i"), SIGNED, {"TANH": 1, "QUANTIZE": 1}),
        (quantised("s = Pad(r, margins, huge)"), BYTES, {"QUANTIZE": 1, "PADV2": 1}),
    ],
)
def test_it_emits_these_kernels_and_they_are_right(on_litert, text, inputs, kernels):
    model, arrays = made(text, inputs)
    result = on_litert("litert:reference", model, arrays)
    assert result.details["operators"] == kernels
    for name, want in right_outputs(model, arrays).items():
        allowed = 1e-5 * np.abs(want).max() if want.dtype.kind == "f" else 1
        np.testing.assert_allclose(result.outputs[name].astype(float), want, rtol=0, atol=allowed)


@pytest.mark.parametrize(
    ("text", "inputs", "words"),
    [
        ("y = Erf(x)", IMAGE, "Erf 'y'.*not handled"),
        ("y = Conv<group=2>(x, halves)", IMAGE, "Conv.*group=2"),
        ("y = Conv(x, halves)", IMAGE, "Conv.*weights do not fit"),
        ("y = Conv(x, z)", {**IMAGE, "z": CONSTANTS["w"]}, "Conv.*not a constant"),
        ("y = MaxPool<kernel_shape=[2]>(x)", {"x": uniform(shape=(1, 2, 5))}, "MaxPool.*1 spatial"),
        ("y = MaxPool<kernel_shape=[2,2], dilations=[2,1]>(x)", IMAGE, "MaxPool.*dilations"),
        ("y, where = MaxPool<kernel_shape=[2,2]>(x)", IMAGE, "MaxPool.*first output"),
        ("y = MaxPool<kernel_shape=[2,2], pads=[2,0,0,0]>(x)", IMAGE, "MaxPool.*pads"),
        ("y = AveragePool<kernel_shape=[2,2], pads=[1,0,0,0]>(x)", IMAGE, "AveragePool.*count_include_pad=0"),
        ('y = Pad<mode="reflect">(x, margins)', IMAGE, "Pad.*mode=reflect"),
        ("y = Pad(x, crop)", IMAGE, "Pad.*negative"),
        ("y = ArgMax<select_last_index=1>(x)", IMAGE, "ArgMax.*select_last_index"),
        ("y = Clip(x, fine, coarse)", IMAGE, "Clip.*min and max"),
        ("y = Relu<slope=2>(x)", IMAGE, "slope"),
        ("y = Relu(x)", {"x": uniform(shape=(2,), dtype="float16")}, "'x'.*float16"),
        ("y = Relu(x)", {"x": uniform(shape=(2, 0))}, "'x'.*at least one element"),
        ("y = Add(x, x)", BYTES, "Add.*uint8"),
        (quantised("s = Softmax(r)", scale="tiny"), BYTES, "Softmax.*1/256"),
        (quantised("s = AveragePool<kernel_shape=[2,2]>(r)"), BYTES, "AveragePool.*one scale"),
        (quantised("k = DequantizeLinear(wi, fine, i) s = Conv(r, k)", "i"), SIGNED, "Conv.*zero point of 0"),
        (quantised("k = DequantizeLinear<axis=0>(wu, scales) s = Conv(r, k)"), BYTES, "Conv.*one scale"),
        (quantised("k = DequantizeLinear(wi, input_scales) s = Conv(r, k)", "i"), SIGNED, "Conv.*output channels"),
        (
            quantised("k = DequantizeLinear(wi, fine) d = DequantizeLinear(b, huge) s = Conv(r, k, d)"),
            BYTES,
            "Conv.*bias",
        ),
        ("y = DequantizeLinear(x, input_scales)", BYTES, "DequantizeLinear.*each channel"),
        ("y = DequantizeLinear(x, fine) z = DequantizeLinear(x, coarse)", BYTES, "DequantizeLinear.*read with others"),
        ("r = DequantizeLinear(x, fine, u) s = Relu(r) y = QuantizeLinear(s, fine, i)", BYTES, "Relu.*one type"),
    ],
)
def test_what_it_cannot_express_is_refused_by_name(text, inputs, words):
    model, arrays = made(text, inputs)
    with pytest.raises(Unconvertible, match=words):
        converted(model, arrays)


def test_softmax_over_several_axes_of_an_old_opset_is_refused():
    with pytest.raises(Unconvertible, match=r"Softmax.*axis=1"):
        converted(*made("y = Softmax(x)", IMAGE, opset=11))


@pytest.mark.parametrize("opset", [6, 999])
def test_an_opset_whose_operators_may_mean_something_else_is_refused(opset):
    model, inputs = made("y = Relu(x)", IMAGE)
    model.opset_import[0].version = opset
    with pytest.raises(Unconvertible, match=f"opset {opset} "):
        converted(model, inputs)


def test_images_are_channels_last_in_the_file():
    artifact = converted(*made("y = Conv(x, w) z = Flatten(x)", IMAGE))
    file = LiteFile(artifact)
    assert [port.shape for port in (*file.inputs, *file.outputs)] == [(2, 5, 7, 4), (2, 4, 6, 3), (2, 140)]
    assert artifact.meta == {"channels_last": ["x", "y"]}


def test_a_symbolic_size_is_taken_from_the_inputs():
    artifact = converted(*model_of("y = Relu(x)", {"x": uniform(shape=(3, 5))}, inputs={"x": "float[N,5]"}))
    assert LiteFile(artifact).outputs[0].shape == (3, 5)
