"""Each operator that the oracle computes or restates itself, against onnxruntime or a value worked out here."""

import itertools
import math
import random

import ml_dtypes
import numpy as np
import onnxruntime
import pytest

from opgold import Onnx, integers, uniform
from opgold.formats.onnx.graphs import read_onnx
from opgold.golden.operators import OVERRIDES
from opgold.golden.oracle import OracleFailed, evaluate
from opgold.golden.reference import Arithmetic
from opgold.suite.inputs import materialise
from support.rule import without_oracle

f32 = np.float32


def real(*shape):
    return uniform(shape=shape)


def byte(*shape, dtype="uint8"):
    return integers(np.iinfo(dtype).min, np.iinfo(dtype).max + 1, shape=shape, dtype=dtype)


def oracle(text, inputs, **model):
    inputs = materialise(inputs)
    return evaluate(read_onnx(Onnx(text, **model).build(inputs)), inputs)


def assert_agrees(text, inputs, **model):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level, options.intra_op_num_threads = 3, 1
    inputs = materialise(inputs)
    session = onnxruntime.InferenceSession(Onnx(text, **model).build(inputs).data, options)
    theirs = dict(zip([output.name for output in session.get_outputs()], session.run(None, inputs), strict=True))
    assert not without_oracle(oracle(text, inputs, **model)).examine(theirs, Arithmetic()).mismatches, text


def windows(choose, rank):
    kernel = [choose.randint(1, 3) for _ in range(rank)]
    strides = [choose.randint(1, size) for size in kernel]
    if choose.random() < 0.3:
        padding = f'auto_pad="{choose.choice(["SAME_UPPER", "SAME_LOWER", "VALID"])}"'
    else:
        pads = [choose.randrange(size) for size in kernel * 2]
        padding = f"pads={pads}, dilations={[choose.randint(1, 2) for _ in kernel]}"
    return kernel, f"kernel_shape={kernel}, strides={strides}, {padding}", [choose.randint(5, 8) for _ in kernel]


@pytest.mark.parametrize("operator", ["AveragePool", "LpPool", "MaxPool"])
def test_pools(operator):
    choose = random.Random(operator)
    for _ in range(60):
        _, attributes, sizes = windows(choose, choose.randint(1, 3))
        own = {"AveragePool": "count_include_pad", "MaxPool": "storage_order", "LpPool": "p"}[operator]
        attributes += f", {own}={choose.randint(0, 1) + 2 * (operator == 'LpPool')}"
        attributes += "" if "auto_pad" in attributes else f", ceil_mode={choose.randint(0, 1)}"
        outputs = "y, where" if operator == "MaxPool" else "y"
        assert_agrees(f"{outputs} = {operator}<{attributes}>(x)", {"x": real(2, 3, *sizes)}, opset=19)


@pytest.mark.parametrize("operator", ["Conv", "ConvTranspose"])
def test_convolutions(operator):
    choose = random.Random(operator)
    for _ in range(60):
        kernel, attributes, sizes = windows(choose, choose.randint(1, 3))
        group, inner, outer = (choose.randint(1, 3) for _ in range(3))
        channels = (group * outer, inner) if operator == "Conv" else (group * inner, outer)
        inputs = {"x": real(2, group * inner, *sizes), "w": real(*channels, *kernel)}
        inputs |= {"b": real(group * outer)} if choose.random() < 0.5 else {}
        assert_agrees(f"y = {operator}<group={group}, {attributes}>({', '.join(inputs)})", inputs)


@pytest.mark.parametrize(("operator", "gates"), [("RNN", 1), ("GRU", 3), ("LSTM", 4)])
def test_recurrent(operator, gates):
    choose = random.Random(operator)
    for _ in range(40):
        direction = choose.choice(["forward", "reverse", "bidirectional"])
        sides = 2 if direction == "bidirectional" else 1
        inputs = {"x": real(5, 3, 2), "w": real(sides, gates * 4, 2), "r": real(sides, gates * 4, 4)}
        optional = {"b": real(sides, gates * 8), "lengths": np.int32([5, 1, 3]), "h": real(sides, 3, 4)}
        optional |= {"c": real(sides, 3, 4), "p": real(sides, 12)} if operator == "LSTM" else {}
        inputs |= {name: value for name, value in optional.items() if choose.random() < 0.7}
        names = ", ".join(name if name in inputs else '""' for name in ("x", "w", "r", *optional))
        attributes = [f'hidden_size=4, direction="{direction}"', *choose.choice([[], ["clip=0.4"]])]
        if choose.random() < 0.5:
            count = sides * {"RNN": 1, "GRU": 2, "LSTM": 3}[operator]
            chosen = ", ".join(choose.choices(['"Relu"', '"Tanh"', '"Softsign"', '"Sigmoid"'], k=count))
            attributes.append(f"activations=[{chosen}]")
        if flag := {"GRU": "linear_before_reset", "LSTM": "input_forget"}.get(operator):
            attributes.append(f"{flag}={choose.randint(0, 1)}")
        outputs = "y, last, cell" if operator == "LSTM" else "y, last"
        assert_agrees(f"{outputs} = {operator}<{', '.join(attributes)}>({names})", inputs)


def test_a_recurrent_layer_with_the_batch_first_is_its_transpose():
    inputs = materialise({"x": real(5, 3, 2), "w": real(1, 12, 2), "r": real(1, 12, 4)})
    usual = oracle("y, last = GRU<hidden_size=4>(x, w, r)", inputs)
    turned = oracle("y, last = GRU<hidden_size=4, layout=1>(x, w, r)", {**inputs, "x": inputs["x"].swapaxes(0, 1)})
    assert np.array_equal(turned["y"], usual["y"].transpose(2, 0, 1, 3))
    assert np.array_equal(turned["last"], usual["last"].swapaxes(0, 1))


X = {"x": real(2, 3, 4, 5)}
STATISTICS = {**X, "s": real(3), "b": real(3), "m": real(3), "v": uniform(0.5, 1, shape=(3,))}
SCALES = {**X, "s": f32([1, 1, 1.5, 2.4])}
LOOP = """y, all = Loop(n, {}, x) <body = body (int64 i, bool c, float[2,3] x) => (bool d, float[2,3] z, {}) {{
    d = {} z = Mul(x, k) s = {} }}>"""
LOOPED = {"n": np.int64(3), "go": np.array(True), "x": real(2, 3), "k": real(3), "one": np.int64(1)}
LOOP_OUTPUTS = {"y": "float[2,3]", "all": "float[N,2,3]"}
RECURRENT = {"x": real(3, 2, 2), "w": real(1, 12, 2), "r": real(1, 12, 4)}
WORDS = {"x": [["The", "the", "the end"]]}
ML = {"domains": {"ai.onnx.ml": 1}, "outputs": {"y": "float[]"}}
REDUCTIONS = ("ReduceL2", "ReduceLogSum", "ReduceLogSumExp", "ReduceMean", "ReduceSumSquare")
AGAINST_ONNXRUNTIME = [
    *((f"y = {op}(x)", X, {"opset": n}) for op in ("Softmax", "LogSoftmax", "Hardmax") for n in (11, 13)),
    *((f"y = {op}<axis=2>(x)", X, {"opset": n}) for op in ("Softmax", "LogSoftmax", "Hardmax") for n in (9, 13)),
    ("y = LRN<size=3, alpha=0.9, beta=0.6, bias=1.5>(x)", X, {}),
    ("y = Softsign(x)", {"x": f32(-3)}, {}),
    ("y = Erf(x)", X, {}),
    *(("y = BatchNormalization<epsilon=0.1>(x, s, b, m, v)", STATISTICS, {"opset": n}) for n in (7, 9, 15)),
    ("y, mean, var = BatchNormalization<training_mode=1, momentum=0.7>(x, s, b, m, v)", STATISTICS, {}),
    ("y, mean, inverse = LayerNormalization<axis=-2>(x, s, b)", {**X, "s": real(4, 5), "b": real(4, 5)}, {}),
    ("y = LayerNormalization<epsilon=0.5>(x, s)", {**X, "s": real(5)}, {}),
    ("y = QuantizeLinear(x, s, z)", {**X, "s": f32([0.01, 0.02, 0.004]), "z": np.int8([-3, 0, 9])}, {}),
    ("y = QuantizeLinear(x, s)", {"x": f32([-1, 0.5, 1.5, 2.5, 300]), "s": f32(1)}, {"opset": 10}),
    ("y = QuantizeLinear<axis=1, block_size=2>(x, s)", {"x": real(2, 3), "s": f32([[0.1, 0.2]] * 2)}, {"opset": 21}),
    ("y = DequantizeLinear(x, s, z)", {"x": byte(2, 3), "s": f32(0.1), "z": np.uint8(7)}, {"opset": 10}),
    ("y = DequantizeLinear<axis=0>(x, s, z)", {"x": byte(2, 3), "s": real(2), "z": byte(2)}, {"opset": 13}),
    ("y = DequantizeLinear<block_size=2>(x, s)", {"x": byte(2, 3), "s": real(2, 2)}, {"opset": 21}),
    *((f"y = QLinearConv<group=2, pads=[1, 0, 1, 2]>(x, s, z, w, t, u, unit, z{bias})",
       {"x": byte(1, 4, 3, 3), "w": byte(6, 2, 2, 2), "s": f32(0.07), "z": np.uint8(120), "unit": f32(1.1),
        "t": uniform(0.03, 0.1, shape=each), "u": np.full(each, 128, np.uint8)},
       {"constants": {"b": np.int32([9000, -9000, 0, 1, 2, 3])}} if bias else {})
      for bias, each in (("", ()), (", b", (6,)))),
    ("y = RMSNormalization<axis=1, epsilon=0.1>(x, s)", {"x": real(2, 3, 4), "s": real(3, 4)}, {"opset": 23}),
    ("y = MatMulInteger(a, b, p, q)", {"a": byte(2, 3, 40), "b": byte(40, 3), "p": byte(), "q": byte(3)}, {}),
    (LOOP.format('""', "float[2,3] s", "Identity(c)", "Neg(z)"), LOOPED, {"outputs": LOOP_OUTPUTS}),
    (LOOP.format("go", "float[2,3] s", "Less(i, one)", "Neg(z)"), LOOPED, {"outputs": LOOP_OUTPUTS}),
    (LOOP.format("go", "float[2,3] s", "Not(c)", "Neg(z)"), {**LOOPED, "n": np.int64(0)}, {"outputs": LOOP_OUTPUTS}),
    (LOOP.format("go", "int64 s", "Identity(c)", "Neg(i)"), LOOPED, {"outputs": {"all": "int64[N]"}}),
    ("y = GRU<hidden_size=4, activations=[\"HardSigmoid\", \"LeakyRelu\"], activation_alpha=[0.3, 0.2], "
     "activation_beta=[0.4]>(x, w, r)", RECURRENT, {}),
    ("o = Optional(x) y = OptionalGetElement(o)", X, {}),
    ("o = Optional<type=float[1]>() y = OptionalHasElement(o)", {}, {}),
    ('y = ai.onnx.ml.ZipMap<classlabels_strings=["a", "b"]>(x)', {"x": real(3, 2)}, {"domains": {"ai.onnx.ml": 1}}),
    ('y = StringNormalizer<stopwords=["the"], case_change_action="UPPER", locale="C">(x)', WORDS, {}),
    ('y = StringNormalizer<stopwords=["the"], is_case_sensitive=1, locale="C">(x)', WORDS, {}),
    *((f"y = {op}{how}", {"x": x}, {"opset": 18, "constants": {"a": [-1]}})
      for op in REDUCTIONS for how in ("(x)", "<keepdims=0>(x, a)", "<noop_with_empty_axes=1>(x)")
      for x in (uniform(0.5, 3, shape=(2, 3)), np.int32([[3, 40, 500], [9, 1, 2]]))),
    *((f"y = {op}<keepdims=0>(x)", {"x": f32(2)}, {}) for op in REDUCTIONS),
    *((f"y = {op}<axes=[0]>(x)", {"x": real(0, 2)}, {}) for op in REDUCTIONS if op != "ReduceMean"),
    ("y = Pow(x, k)", {"x": np.int32([-3, -1, 1, 0]), "k": np.int64([3, -3, -2, 0])}, {}),
    *(("y, s, z = DynamicQuantizeLinear(x)", {"x": x}, {}) for x in (real(2, 9), f32([0, 0]), f32(-2), real(0))),
    *((f'y = ai.onnx.ml.Normalizer<norm="{norm}">(x)', {"x": x}, ML)
      for norm in ("MAX", "L1", "L2") for x in (f32([-1, 4, 2]), np.int32([[0, 0], [3, -2]]))),
    ("y = ai.onnx.ml.Scaler<offset=[0.5], scale=[0.3]>(x)", {"x": np.int32([[1, 8]])}, ML),
    ('y = Resize(x, "", s)', {"x": f32([[1, np.inf], [np.nan, 4]]), "s": f32([2, 1.5])}, {}),
    ('y = Resize<coordinate_transformation_mode="tf_crop_and_resize", extrapolation_value=9.0>(x, r, "", n)',
     {"x": real(3, 3), "r": f32([0, 0.4, 1, 1.7]), "n": [3, 4]}, {}),
    # Empty batches
    *((f"y = {op}(x)", {"x": real(0, 2, 3)}, {}) for op in ("Flatten", "GlobalAveragePool")),
    ("t = ConvTranspose(x, w) y = Add(t, b)", {"x": real(0, 1, 2), "w": real(1, 1, 2), "b": real(3)}, {}),
    # Old opsets
    *((f'y = Upsample<mode="{mode}">(x, s)', SCALES, {"opset": 9}) for mode in ("nearest", "linear")),
    *((f'y = Resize<mode="{mode}">(x, s)', SCALES, {"opset": 10}) for mode in ("nearest", "linear")),
    ('y = Resize<mode="linear">(x, s)', {**X, "s": f32([1, 1, 0.6, 0.7])}, {"opset": 10}),
    ('y = Upsample<mode="linear", scales=[1.0, 1.0, 2.0, 1.5]>(x)', X, {"opset": 7}),
    ("y = Scatter<axis=1>(x, i, u)", {"x": real(2, 3), "i": [[2], [0]], "u": real(2, 1)}, {"opset": 9}),
    ("y = RoiAlign<sampling_ratio=2>(x, r, i)", {**X, "r": f32([[0.5, 1, 3, 2.5]]), "i": [1]}, {"opset": 10}),
    *((f'y = GridSample<mode="{mode}">(x, g)', {**X, "g": real(2, 2, 2, 2)}, {"opset": 16})
      for mode in ("bilinear", "bicubic")),
    ("y = GridSample(x, g)", {**X, "g": real(2, 2, 2, 2)}, {"opset": 16}),
    ("y = Clip<min=-0.2, max=0.3>(x)", X, {"opset": 7}),
    ("y = Slice<starts=[1], ends=[3], axes=[2]>(x)", X, {"opset": 9}),
    ("y, i = TopK<k=2>(x)", X, {"opset": 9}),
    ("y = Unsqueeze<axes=[3, 0]>(x)", X, {"opset": 11}),
    ("y = Unsqueeze<axes=[-2, -1]>(x)", X, {"opset": 11}),
    ("y = Unsqueeze(x, a)", X, {"opset": 13, "constants": {"a": [-1, 1]}}),
    *((f"y = OneHot<axis={axis}>(x, d, v)", {"x": f32([[0, 2.7, -1], [9, -5, 4]])},
       {"constants": {"d": depth, "v": f32([3, 7])}}) for axis, depth in ((-1, f32([5])), (0, f32(5.5)), (-2, f32(5)))),
    *(("s = SequenceConstruct(a, b)  t = SequenceInsert(s, c, at)  y = ConcatFromSequence<axis=0>(t)",
       {name: real(2) for name in "abc"}, {"constants": {"at": at}}) for at in range(-2, 3)),
    ("y = Squeeze(x)", {"x": real(1, 2, 1)}, {"opset": 13}),
    ("y = Squeeze<axes=[2, 0]>(x)", {"x": real(1, 2, 1, 3)}, {"opset": 11}),
    ("y = Squeeze<axes=[-1, -3]>(x)", {"x": real(2, 1, 3, 1)}, {"opset": 11}),
    ("y, z = Split<axis=3, split=[1, 4]>(x)", X, {"opset": 11}),
    ("y = ReduceSum<axes=[1]>(x)", X, {"opset": 11}),
    ("y = Pad<pads=[0, 0, 1, 0, 0, 0, 0, 2], value=1.5>(x)", X, {"opset": 7}),
    ("y = Dropout<ratio=0.5>(x)", X, {"opset": 10}),
    ("y = PRelu(x, s)", {**X, "s": real(3, 1, 1)}, {"opset": 7}),
    ("y = MeanVarianceNormalization(x)", X, {"opset": 9}),
    ("y = DFT(x)", {"x": real(1, 4, 3, 2)}, {"opset": 17}),
]  # fmt: skip


@pytest.mark.parametrize(
    ("text", "inputs", "model"), AGAINST_ONNXRUNTIME, ids=lambda each: str(each)[:40] * (type(each) is str)
)
def test_against_onnxruntime(text, inputs, model):
    assert_agrees(text, inputs, **model)


def test_every_override_is_tried():
    texts = " ".join(text for text, _, _ in AGAINST_ONNXRUNTIME)
    at_random = {"AveragePool", "LpPool", "MaxPool", "Conv", "ConvTranspose", "RNN", "GRU", "LSTM"}
    names = {operator.__name__ for operator in OVERRIDES} - at_random - {"MayNarrow"}  # no runtime has that
    assert {name for name in names if f"{name}(" not in texts and f"{name}<" not in texts} == set()


@pytest.mark.parametrize(
    ("text", "x", "right"),
    [
        ("y = ReduceL2(x)", np.int32([60000, 80000]), 100000),
        ("y = ReduceL2(x)", np.int64([3 * 2**60 + 3, 4 * 2**60 + 4]), 5 * 2**60 + 5),
        ("y = ReduceMean(x)", np.int32([2**31 - 1, 2**31 - 3]), 2**31 - 2),
        ("y = ReduceMean(x)", np.uint64([2**64 - 1, 2**64 - 3]), 2**64 - 2),
        ("y = ReduceMean(x)", np.int32([-1, -2]), -1),
        ("y = ReduceMean(x)", np.float64([1.5e308, 1.5e308]), 1.5e308),
        ("y = ReduceSum(x)", np.int64([2**63 - 1, 5, -7]), 2**63 - 3),
        ("y = ReduceProd(x)", np.int32([70000, 70000, 0]), 0),
        ("y = ReduceLogSum(x)", np.int32([2**31 - 1, 2**31 - 1]), 22),
        ("y = ReduceLogSumExp(x)", np.int64([2**60 + 1] * 3), 2**60 + 2),
        ("r = ReduceSumSquare(x) y = Div(r, x)", np.int32(-7), -7),
        ("k = Cast<to=12>(x) y = Pow(x, k)", np.int64([15]), 15**15),
    ],
)
def test_a_result_that_fits_is_exact_whatever_overflows_on_the_way(text, x, right):
    y = oracle(text, {"x": x})["y"]
    assert (y.dtype, y.item()) == (x.dtype, right)


def test_slices_are_clamped_as_the_specification_says():
    bounds = [-(2**63), -4, -3, -1, 0, 2, 3, 2**63 - 1]
    for start, end, step in itertools.product(bounds, bounds, (-2, -1, 1)):
        first, last = (at + 3 * (at < 0) for at in (start, end))
        top, bottom = (3, 0) if step > 0 else (2, -1)
        right = range(min(max(first, 0), top), min(max(last, bottom), top), step)
        inputs = {"x": np.arange(3), "s": [start], "e": [end], "a": [-1], "t": [step]}
        assert oracle("y = Slice(x, s, e, a, t)", inputs)["y"].tolist() == list(right), inputs


def test_quantising_saturates_however_far_out():
    inputs = {"x": f32([1e9, np.inf, -1e12, 0.14]), "s": f32(0.07), "z": np.uint8(120)}
    assert oracle("y = QuantizeLinear(x, s, z)", inputs)["y"].tolist() == [255, 255, 0, 122]
    inputs |= {"s": f32(1), "z": np.zeros((), ml_dtypes.int4)}
    assert oracle("y = QuantizeLinear(x, s, z)", inputs, opset=21)["y"].tolist() == [7, 7, -8, 0]
    inputs |= {"z": np.zeros((), ml_dtypes.float8_e4m3fn)}
    assert oracle("y = QuantizeLinear(x, s, z)", inputs, opset=21)["y"].tolist() == [448, 448, -448, 0.140625]


def test_padding_counts_in_an_average_but_overhang_does_not():
    text = "y = AveragePool<kernel_shape=[3], strides=[2], pads=[1, 1], ceil_mode=1, count_include_pad=1>(x)"
    assert oracle(text, {"x": f32([[[3, 6, 9, 12]]])}, opset=19)["y"].tolist() == [[[3, 9, 6]]]


def test_float64_is_kept_where_the_reference_drops_to_float32():
    x = np.float64([1e8, 1e8 + 1, 1e8 + 2])
    normalised = oracle("y = LayerNormalization<epsilon=0.0>(x, s)", {"x": x, "s": np.ones(3)})["y"]
    assert normalised.tolist() == pytest.approx([-math.sqrt(1.5), 0, math.sqrt(1.5)], rel=1e-12)
    assert oracle("y = Erf(x)", {"x": np.float64([0.5])})["y"][0] == pytest.approx(0.5204998778130465, rel=1e-15)


@pytest.mark.parametrize("operator", ["Conv", "ConvTranspose"])
def test_weights_for_fewer_channels_are_not_broadcast(operator):
    with pytest.raises(Exception, match="2 channels do not fit weights"):
        oracle(f"y = {operator}(x, w)", {"x": real(1, 2, 3), "w": real(1, 1, 1)}, outputs={"y": "float[1,1,3]"})


@pytest.mark.parametrize(
    ("scale", "zero", "settings"),
    [([0.5, 2], [3], "axis=1"), ([0.5], [3, 4], "axis=1"), ([0.5, 2], [3, 4], "axis=0")],
)
@pytest.mark.parametrize(("operator", "x"), [("DequantizeLinear", byte(1, 2)), ("QuantizeLinear", real(1, 2))])
def test_a_grid_that_does_not_fit_has_no_answer(operator, x, scale, zero, settings):
    with pytest.raises(OracleFailed, match="does not fit"):
        oracle(f"y = {operator}<{settings}>(x, s, z)", {"x": x}, constants={"s": f32(scale), "z": np.uint8(zero)})


@pytest.mark.parametrize(
    ("text", "k"),
    [('y = Resize<mode="cubic">(x, "", "", k)', [1, 1, 1, 9]), ("y = GridSample(x, k)", np.float64([[[[0.11, 0]]]]))],
)
def test_interpolation_keeps_all_of_float64(text, k):
    """A cubic's weights sum to one, and the ramp is sampled at ((0.11 + 1) × 5 - 1) / 2."""
    x, right = (np.ones(5), 1) if "Resize" in text else (np.arange(5.0), 2.275)
    y = oracle(text, {"x": x.reshape(1, 1, 1, 5)}, opset=20, constants={"k": k})["y"]
    np.testing.assert_allclose(y, right, rtol=1e-14)


@pytest.mark.parametrize("transformation", ["half_pixel", "pytorch_half_pixel", "asymmetric", "align_corners"])
@pytest.mark.parametrize("mode", ["floor", "ceil", "round_prefer_floor", "round_prefer_ceil"])
def test_nearest_elements_are_found_in_whole_numbers(transformation, mode):
    text = f'y = Resize<coordinate_transformation_mode="{transformation}", nearest_mode="{mode}">(x, "", "", k)'
    assert_agrees(text, {"x": real(1, 4, 8, 3)}, constants={"k": [1, 1, 16, 3]}, opset=19)
    if transformation == "half_pixel":  # the middle of nine is the middle of seven
        assert oracle(text, {"x": np.arange(7, dtype=f32)}, constants={"k": [9]}, opset=19)["y"][4] == 3
