"""ONNX Runtime's own operators: each against its unfused ONNX form, and against the runtime's kernel."""

import re

import ml_dtypes
import numpy as np
import pytest
from onnx import parser
from onnx.numpy_helper import from_array

from opgold.golden.unknown import Unknown
from support.rule import Judged

RANDOM = np.random.default_rng(0)


def floats(*shape, size=1.0):
    return RANDOM.normal(0, size, shape).astype(np.float32)


def codes(*shape, below=256):
    return RANDOM.integers(0, below, shape, np.uint8)


def steps(*shape):
    return RANDOM.uniform(0.005, 0.02, shape).astype(np.float32)


def packed(values, bits):
    digits = np.unpackbits(values[..., None], -1, bits, "little").reshape(*values.shape[:-1], -1)
    return np.packbits(digits, -1, "little")


def model_of(text, values, opset):
    """The outputs are the results whose names begin with y. `x` is the only input."""
    outputs = ", ".join(sorted(set(re.findall(r"\by\w*", text))))
    text = text.replace("ms.", "com.microsoft.")
    model = parser.parse_model(
        f'<ir_version: 10, opset_import: ["": {opset}, "com.microsoft": 1]> g (x) => ({outputs}) {{{text}}}'
    )
    model.graph.input[0].type.tensor_type.elem_type = from_array(values["x"]).data_type
    used = set(re.findall(r"\w+", text)) - {"x"}
    model.graph.initializer.extend(from_array(np.asarray(v), k) for k, v in values.items() if k in used)
    return model


def judged(text, values, opset=17):
    return Judged(model_of(text, values, opset), {"x": values["x"]})


def holds(fused, unfused, values, *, off=1.001):
    """The unfused form is at a later opset, which has standard operators for attention and its kin."""
    ours, theirs = judged(fused, values), judged(unfused, values, 24).golden
    assert ours.golden.keys() == theirs.keys()
    for name, want in theirs.items():
        np.testing.assert_allclose(ours.golden[name], want, rtol=2e-5, atol=2e-6 * np.abs(want).max(), strict=True)
    got = ours.on_onnxruntime(optimised=False)
    assert ours.verdict(**got) == "ok"
    assert ours.verdict(y=got["y"] * off) == "wrong"


ROWS = {"x": floats(2, 5, 8), "r": floats(2, 5, 8), "one": floats(5, 8), **{name: floats(8) for name in "gbc"}}
ROWS |= {"alpha": np.float32(1.702), "w": floats(8, 2, 3), "half": np.float32(0.5)}
EPSILON = "<epsilon=0.01>"


@pytest.mark.parametrize(
    ("fused", "unfused"),
    [
        ("y = ms.Gelu(x)", "y = Gelu(x)"),
        ("y = ms.BiasGelu(x, b)", "t = Add(x, b) y = Gelu(t)"),
        ("y = ms.FastGelu(x)", 'y = Gelu<approximate="tanh">(x)'),
        ("y = ms.FastGelu(x, b)", 't = Add(x, b) y = Gelu<approximate="tanh">(t)'),
        ("y = ms.QuickGelu(x)", "t = Mul(x, alpha) s = Sigmoid(t) y = Mul(x, s)"),
        ("y = ms.QuickGelu<alpha=1.0>(x)", "s = Sigmoid(x) y = Mul(x, s)"),
        (
            "y = SimplifiedLayerNormalization<axis=1, epsilon=0.01>(x, one)",
            "s = Mul(x, x) n = Constant<value_ints=[1, 2]>() m = ReduceMean(s, n) e = Constant<value_float=0.01>()"
            "t = Add(m, e) u = Sqrt(t) v = Div(x, u) y = Mul(v, one)",
        ),
        (
            f'y, "", "", y_sum = ms.SkipLayerNormalization{EPSILON}(x, r, g, b, c)',
            f"t = Add(x, r) y_sum = Add(t, c) y = LayerNormalization{EPSILON}(y_sum, g, b)",
        ),
        ("y = ms.SkipLayerNormalization(x, one, g)", "t = Add(x, one) y = LayerNormalization<epsilon=1e-12>(t, g)"),
        (
            f'y, "", "", y_sum = ms.SkipSimplifiedLayerNormalization{EPSILON}(x, r, g, c)',
            f"t = Add(x, r) y_sum = Add(t, c) y = RMSNormalization{EPSILON}(y_sum, g)",
        ),
        (
            "y = ms.FusedMatMul<transB=1, alpha=0.5>(x, r)",
            "t = Transpose<perm=[0, 2, 1]>(r) m = MatMul(x, t) y = Mul(m, half)",
        ),
        ("y = ms.TransposeMatMul<transA=1>(x, r)", "t = Transpose<perm=[0, 2, 1]>(x) y = MatMul(t, r)"),
        ("y = ms.FusedMatMul<transBatchB=1>(x, w)", "t = Transpose<perm=[1, 0, 2]>(w) y = MatMul(x, t)"),
        (
            "y = ms.FusedMatMul<transBatchA=1, transA=1, transB=1>(w, x)",
            "t = Transpose<perm=[1, 2, 0]>(w) u = Transpose<perm=[0, 2, 1]>(x) y = MatMul(t, u)",
        ),
    ],
)
def test_fusions(fused, unfused):
    holds(fused, unfused, ROWS)


@pytest.mark.parametrize(
    ("settings", "unfused"),
    [
        ('activation="Relu"', "Relu(t)"),
        ('activation="LeakyRelu", activation_params=[0.2]', "LeakyRelu<alpha=0.2>(t)"),
        ('activation="HardSigmoid", activation_params=[0.1, 0.4]', "HardSigmoid<alpha=0.1, beta=0.4>(t)"),
        ('activation="Clip", activation_params=[-1.0, 6.0]', "Clip(t, low, high)"),
    ],
)
def test_fused_conv(settings, unfused):
    values = {"x": floats(1, 4, 6, 6), "w": floats(6, 2, 3, 3), "b": floats(6), "z": floats(1, 6, 3, 3)}
    window = "group=2, pads=[1, 1, 1, 1], strides=[2, 2]"
    unfused = f"c = Conv<{window}>(x, w, b) t = Add(c, z) y = {unfused}"
    values |= {"low": np.float32(-1), "high": np.float32(6)}
    holds(f"y = ms.FusedConv<{window}, {settings}>(x, w, b, z)", unfused, values)


@pytest.mark.parametrize(
    ("settings", "unfused"),
    [
        ('activation="Tanh"', "Tanh"),
        ('activation="Selu", activation_alpha=1.5, activation_gamma=2.0', "Selu<alpha=1.5, gamma=2.0>"),
    ],
)
def test_fused_gemm(settings, unfused):
    values, gemm = {"x": floats(4, 8), "w": floats(6, 8), "c": floats(6)}, "transB=1, alpha=0.5, beta=2.0"
    holds(f"y = ms.FusedGemm<{gemm}, {settings}>(x, w, c)", f"t = Gemm<{gemm}>(x, w, c) y = {unfused}(t)", values)


TOKENS = {"x": np.int32([[3, 1, 4, 1], [5, 9, 2, 6]]), "kinds": np.int32([[0, 0, 1, 1]] * 2)}
TOKENS |= {"mask": np.int32([[1, 1, 1, 0], [1, 1, 0, 0]]), "count": np.int32([[0, 1, 2, 3]]), "axis": np.int64([1])}
TOKENS |= {"places": np.int32([[2, 3, 4, 5], [0, 0, 1, 2]]), "holes": np.int32([[1, 0, 1, 1]] * 2)}
TABLES = {"W": (10, 8), "P": (6, 8), "S": (2, 8), "G": (8,), "B": (8,)}
EMBEDDED = f"""w = Gather(W, x) p = Gather(P, PLACES) s = Gather(S, kinds) t = Add(w, p) SUM = Add(t, s)
    y = LayerNormalization{EPSILON}(SUM, G, B) y_mask = ReduceSum<keepdims=0>(mask, axis)"""


@pytest.mark.parametrize("places", ["", "places"])
def test_embedding(places):
    fused = f'y, y_mask, y_sum = ms.EmbedLayerNormalization{EPSILON}(x, kinds, W, P, S, G, B, mask, "{places}")'
    unfused = EMBEDDED.replace("PLACES", places or "count").replace("SUM", "y_sum")
    holds(fused, unfused, TOKENS | {name: floats(*shape) for name, shape in TABLES.items()})


def test_quantised_embedding():
    values = dict(TOKENS)
    for name, shape in TABLES.items():
        values |= {f"{name}q": codes(*shape), f"{name}s": steps(), f"{name}z": codes()}
    stored, scales, zeros = (", ".join(name + part for name in TABLES) for part in "qsz")
    fused = f"y, y_mask = ms.QEmbedLayerNormalization{EPSILON}(x, kinds, {stored}, mask, {scales}, {zeros})"
    tables = "".join(f"{name} = DequantizeLinear({name}q, {name}s, {name}z) " for name in TABLES)
    holds(fused, tables + EMBEDDED.replace("PLACES", "count"), values)


def low_bit(bits, depth=80):
    """Its last block of 32 is partly filled, and so is the last byte of its zero points."""
    whole, zeros = codes(6, 96, below=1 << bits), codes(6, 3, below=1 << bits)
    values = {"x": floats(2, 3, depth), "w": packed(whole.reshape(6, 3, 32), bits), "s": steps(6, 3), "b": floats(6)}
    values |= {"whole": whole[:, :depth], "zeros": zeros, "middle": np.full_like(zeros, 1 << (bits - 1))}
    return values | {"z": packed(zeros, bits), "real": zeros.astype(np.float32)}


@pytest.mark.parametrize(
    ("bits", "given", "zeros"),
    [
        (4, "", "middle"),
        (4, "z", "zeros"),
        (4, "real", "zeros"),
        (8, "", "middle"),
        (8, "z", "zeros"),
        (2, "", "middle"),
    ],
)
def test_matmul_nbits(bits, given, zeros):
    unfused = f"v = DequantizeLinear<block_size=32>(whole, s, {zeros}) t = Transpose(v) m = MatMul(x, t) y = Add(m, b)"
    holds(
        f'y = ms.MatMulNBits<K=80, N=6, bits={bits}, block_size=32>(x, w, s, "{given}", "", b)', unfused, low_bit(bits)
    )


def test_matmul_nbits_with_its_groups_out_of_order():
    """With packed zero points the runtime is wrong: suites/ort/matmulnbits_group_zero_points.py."""
    values = low_bit(4, 96) | {"groups": RANDOM.permutation(np.arange(96, dtype=np.int32) // 32)}
    unfused = """u = Gather<axis=1>(s, groups) o = Gather<axis=1>(zeros, groups)
        v = DequantizeLinear<block_size=1>(whole, u, o) t = Transpose(v) y = MatMul(x, t)"""
    holds("y = ms.MatMulNBits<K=96, N=6, block_size=32>(x, w, s, real, groups)", unfused, values)


@pytest.mark.parametrize("kind", [0, 1])
def test_matmul_bnb4(kind):
    """The runtime tells what the codes stand for, when it multiplies by the identity."""
    values = {"x": np.eye(16, dtype=np.float32), "w": codes(48), "s": steps(6)}
    fused = f"y = ms.MatMulBnb4<K=16, N=6, block_size=16, quant_type={kind}>(x, w, s)"
    values |= {"v": judged(fused, values).on_onnxruntime()["y"], "x": floats(3, 16)}
    holds(fused, "y = MatMul(x, v)", values)


@pytest.mark.parametrize(
    ("settings", "operands", "zeros", "axis"),
    [
        ("bits=4", "w, x, s", "middle", 0),
        ("bits=4", "w, x, s, z", "zeros", 0),
        ("bits=8", "whole, x, s, zeros", "zeros", 0),
        ("gather_axis=0", "nibbles, x, s, zero_nibbles", "zeros", 0),
        ("gather_axis=1", "nibbles, x, s", "nothing", 1),
    ],
)
def test_gather_block_quantized(settings, operands, zeros, axis):
    values = low_bit(4, 96)
    values |= {"x": np.int64([[5, 0], [-2, 3]]), "w": values["w"].reshape(6, -1), "nothing": 0 * values["zeros"]}
    values |= {
        "nibbles": values["whole"].astype(ml_dtypes.uint4),
        "zero_nibbles": values["zeros"].astype(ml_dtypes.uint4),
    }
    unfused = f"v = DequantizeLinear<block_size=32>(whole, s, {zeros}) y = Gather<axis={axis}>(v, x)"
    holds(f"y = ms.GatherBlockQuantized<block_size=32, {settings}>({operands})", unfused, values)


INTEGERS = {"x": floats(2, 5, 8), "w": codes(8, 24), "s": steps(24) / 4, "z": codes(24), "b": floats(24)}
QUANTISE = "a, a_scale, a_zero = DynamicQuantizeLinear(x) "
DEQUANTISED = QUANTISE + "r = DequantizeLinear(a, a_scale, a_zero) v = DequantizeLinear(w, s, z) m = MatMul(r, v) "


@pytest.mark.parametrize(
    "fused",
    [
        "y = ms.DynamicQuantizeMatMul(x, w, s, z, b)",
        QUANTISE + "y = ms.MatMulIntegerToFloat(a, w, a_scale, s, a_zero, z, b)",
    ],
)
def test_dynamic_quantisation(fused):
    holds(fused, DEQUANTISED + "y = Add(m, b)", INTEGERS)


@pytest.mark.parametrize(("direction", "sides"), [("forward", 1), ("reverse", 1), ("bidirectional", 2)])
def test_dynamic_lstm(direction, sides):
    values = {"x": floats(4, 2, 8), "w": codes(sides, 8, 24), "r": codes(sides, 6, 24), "b": floats(sides, 48)}
    values |= {
        "s": steps(sides) / 4,
        "z": np.full(sides, 128, np.uint8),
        "h": floats(sides, 2, 6),
        "c": floats(sides, 2, 6),
    }
    settings = f'<hidden_size=6, direction="{direction}">'
    real = "".join(
        f"{each}1 = DequantizeLinear<axis=0>({each}, s, z) {each}2 = Transpose<perm=[0, 2, 1]>({each}1) "
        for each in "wr"
    )
    fused = f'y, y_h, y_c = ms.DynamicQuantizeLSTM{settings}(x, w, r, b, "", h, c, "", s, z, s, z)'
    holds(fused, f'{real} y, y_h, y_c = LSTM{settings}(x, w2, r2, b, "", h, c)', values, off=1.1)


# Two sequences of five tokens, and two heads of four, with a past of three.
KEPT = np.arange(5) < np.int32([[5], [3]])
HEADS = {"x": floats(2, 5, 8), "w": floats(8, 24, size=0.4), "b": floats(24), "past": floats(2, 2, 2, 3, 4)}
HEADS |= {"mask": KEPT.astype(np.int32), "ends": np.int32([5, 3]), "kept": np.tile(KEPT[:, None, None], (5, 1))}
HEADS |= {"ends_starts": np.int32([5, 3, 1, 0]), "between": HEADS["kept"] & (np.arange(5) >= [[[[1]]], [[[0]]]])}
HEADS |= {"square": HEADS["between"][:, 0].astype(np.int32), "added": floats(1, 2, 5, 5)}
HEADS |= {"past_k": HEADS["past"][0], "past_v": HEADS["past"][1], "first": np.int64([0]), "sizes": np.int64([6, 6, 12])}
SPLIT = "q, k, v = Split<axis=2, num_outputs=3>(qkv) "
PROJECTED = "m = MatMul(x, w) qkv = Add(m, b) " + SPLIT
STANDARD = "Attention<q_num_heads=2, kv_num_heads=2"


@pytest.mark.parametrize(
    ("fused", "unfused"),
    [
        (">(x, w, b)", ">(q, k, v)"),
        (", scale=0.25>(x, w, b, mask)", ", scale=0.25>(q, k, v, kept)"),
        (">(x, w, b, ends)", ">(q, k, v, kept)"),
        (">(x, w, b, ends_starts)", ">(q, k, v, between)"),
        (">(x, w, b, square)", ">(q, k, v, between)"),
        ('>(x, w, b, "", "", added)', ">(q, k, v, added)"),
        (", unidirectional=1>(x, w, b, mask)", ", is_causal=1>(q, k, v, kept)"),
    ],
)
def test_attention(fused, unfused):
    holds(f"y = ms.Attention<num_heads=2{fused}", f"{PROJECTED} y = {STANDARD}{unfused}", HEADS)


def test_attention_with_a_past():
    unfused = f"""{PROJECTED} y, ks, vs = {STANDARD}, is_causal=1>(q, k, v, "", past_k, past_v)
        k5 = Unsqueeze(ks, first) v5 = Unsqueeze(vs, first) y_present = Concat<axis=0>(k5, v5)"""
    holds('y, y_present = ms.Attention<num_heads=2, unidirectional=1>(x, w, b, "", past)', unfused, HEADS)


def test_attention_with_wider_values():
    unfused = f"m = MatMul(x, w) qkv = Add(m, b) q, k, v = Split<axis=2>(qkv, sizes) y = {STANDARD}>(q, k, v)"
    holds("y = ms.Attention<num_heads=2, qkv_hidden_sizes=[6, 6, 12]>(x, w, b)", unfused, HEADS)


def test_quantised_attention():
    fused = QUANTISE + "y = ms.QAttention<num_heads=2>(a, w, b, a_scale, s, ends, a_zero, z)"
    holds(fused, f"{DEQUANTISED} qkv = Add(m, b) {SPLIT} y = {STANDARD}>(q, k, v, kept)", HEADS | INTEGERS)


@pytest.mark.parametrize(
    ("fused", "unfused"),
    [
        ("y = MHA>(x, x, x, b, mask)", f"t = Concat<axis=2>(x, x, x) qkv = Add(t, b) {SPLIT} y = STD>(q, k, v, kept)"),
        ('y = MHA>(x, k, v, "", "", added)', "y = STD>(x, k, v, added)"),
        (
            'y, y_k, y_v = MHA, unidirectional=1>(x, k, v, "", "", "", past_k, past_v)',
            'y, y_k, y_v = STD, is_causal=1>(x, k, v, "", past_k, past_v)',
        ),
        ("y = MHA>(x, past_k, past_v)", "y = STD>(x, other_k, other_v)"),
        ("y = MHA>(x, other_k, other_v)", "y = STD>(x, other_k, other_v)"),
    ],
)
def test_multi_head_attention(fused, unfused):
    values = HEADS | {f"other_{each}": HEADS[f"past_{each}"].transpose(0, 2, 1, 3).reshape(2, 3, 8) for each in "kv"}
    values |= {} if "Split" in unfused else {"k": floats(2, 5, 8), "v": floats(2, 5, 8)}
    holds(fused.replace("MHA", "ms.MultiHeadAttention<num_heads=2"), unfused.replace("STD", STANDARD), values)


ANGLES = floats(12, 8)
TURNS = {"cos": np.cos(ANGLES), "sin": np.sin(ANGLES), "cos4": np.cos(ANGLES[:, :4]), "sin4": np.sin(ANGLES[:, :4])}


@pytest.mark.parametrize(
    ("shape", "settings", "operands"),
    [
        ((2, 3, 32), "interleaved=0", "places, cos, sin"),
        ((2, 3, 32), "interleaved=1", "offset, cos, sin"),
        ((2, 3, 32), "rotary_embedding_dim=8", "places, cos4, sin4"),
        ((2, 2, 3, 16), "interleaved=1", "places, cos, sin"),
    ],
)
def test_rotary_embedding(shape, settings, operands):
    values = {"x": floats(*shape), "places": np.int64([[4, 0, 7], [1, 2, 3]]), "offset": np.int64([5]), **TURNS}
    values["counted"] = np.int64([[5, 6, 7]] * 2)
    places, tables = operands.replace("offset", "counted").split(", ", 1)
    heads = ", num_heads=2" * ("dim" in settings)
    unfused = f"y = RotaryEmbedding<{settings}, num_heads=2>(x, {tables}, {places})"
    holds(f"y = ms.RotaryEmbedding<{settings}{heads}>(x, {operands})", unfused, values)


def grouped(batch, length, past):
    """Four heads of sixteen share two of keys and values."""
    values = {"x": floats(batch, length, 64), **{each: floats(batch, length, 32) for each in "kv"}, **TURNS}
    values |= {"past_k": floats(batch, 2, past, 16), "past_v": floats(batch, 2, past, 16)}
    values |= {"last": np.full(batch, past + length - 1, np.int32), "total": np.int32(past + length)}
    values |= {"places": np.tile(past + np.arange(length), (batch, 1)), "added": floats(1, 4, length, past + length)}
    return values | {"near": ~np.tri(length, past + length, past - 2, bool)}


GQA, GROUPED = "ms.GroupQueryAttention<num_heads=4, kv_num_heads=2", "Attention<q_num_heads=4, kv_num_heads=2"
CACHE = "past_k, past_v, last, total"


@pytest.mark.parametrize("sizes", [(2, 5, 0), (2, 1, 4), (1, 3, 4)], ids=["prompt", "token", "later-prompt"])
@pytest.mark.parametrize(
    ("fused", "unfused"),
    [
        (f"GQA>(x, k, v, {CACHE})", 'STD>(x, k, v, ""'),
        (f'p = Concat<axis=2>(x, k, v) GQA>(p, "", "", {CACHE})', 'STD>(x, k, v, ""'),
        (f"GQA, softcap=1.5, scale=0.25>(x, k, v, {CACHE})", 'STD, softcap=1.5, scale=0.25>(x, k, v, ""'),
        (f"GQA, local_window_size=2>(x, k, v, {CACHE})", "STD>(x, k, v, near"),
        (f'GQA>(x, k, v, {CACHE}, "", "", "", added)', "STD>(x, k, v, added"),
        (
            f"GQA, do_rotary=1, rotary_interleaved=1>(x, k, v, {CACHE}, cos, sin)",
            "a = RotaryEmbedding<num_heads=4, interleaved=1>(x, cos, sin, places)"
            'b = RotaryEmbedding<num_heads=2, interleaved=1>(k, cos, sin, places) STD>(a, b, v, ""',
        ),
    ],
    ids=["plain", "packed", "softcap", "window", "bias", "rotary"],
)
def test_group_query_attention(fused, unfused, sizes):
    unfused = unfused.replace("STD", f"y, y_k, y_v = {GROUPED}, is_causal=1") + ", past_k, past_v)"
    holds(fused.replace("GQA", f"y, y_k, y_v = {GQA}"), unfused, grouped(*sizes))


@pytest.mark.parametrize(("settings", "sink"), [(", smooth_softmax=1", ""), ("", "sink")])
def test_a_sink_is_one_more_key_whose_value_is_zero(settings, sink):
    values = grouped(1, 1, 4) | {"sink": floats(4), "added": np.zeros((1, 4, 1, 6), np.float32)}
    values["added"][0, :, 0, 0] = values["sink"] if sink else 0
    values |= {f"more_{each}": np.insert(values[f"past_{each}"], 0, 0, 2) for each in "kv"}
    fused = f'y, ks, vs = {GQA}{settings}>(x, k, v, {CACHE}, "", "", "", "", "{sink}")'
    holds(fused, f"y, ks, vs = {GROUPED}>(x, k, v, added, more_k, more_v)", values)


def test_a_cache_that_is_partly_in_use():
    values = grouped(2, 1, 6) | {"last": np.int32([4, 2]), "total": np.int32(5)}
    values["used"] = (np.arange(7) < [[[[4]]], [[[2]]]]) | (np.arange(7) == 6)
    unfused = f"y, ks, vs = {GROUPED}>(x, k, v, used, past_k, past_v)"
    holds(f"y, ks, vs = {GQA}>(x, k, v, {CACHE})", unfused, values)
    assert isinstance(judged(f"y, y_k, y_v = {GQA}>(x, k, v, {CACHE})", values).golden["y_k"], Unknown)


@pytest.mark.parametrize(
    ("text", "values", "cause"),
    [
        ("y = ms.Gelu<sharper=1>(x)", ROWS, "com.microsoft.Gelu with the attribute sharper"),
        ("y = ms.QuickGelu(x, b)", ROWS, "the input 'b'"),
        ("t, y = ms.SkipLayerNormalization(x, r, g)", ROWS, "the output 'y'"),
        ('y = ms.FusedGemm<activation="ScaledTanh">(x, r)', ROWS, "the activation ScaledTanh"),
        ("y = ms.Attention<num_heads=2, do_rotary=1>(x, w, b)", HEADS, "do_rotary=1"),
        ("y = ms.Attention<num_heads=2, unidirectional=1>(x, w, b, ends_starts)", HEADS, "only padding"),
        ("y = ms.MatMulNBits<K=80, N=6, block_size=32, weight_prepacked=1>(x, w, s)", low_bit(4), "weight_prepacked=1"),
        (f"y = {GQA}, local_window_size=0>(x, k, v, {CACHE})", grouped(1, 1, 2), "local_window_size=0"),
        (f'y = {GQA}, k_quant_type="PER_TENSOR">(x, k, v, {CACHE})', grouped(1, 1, 2), "k_quant_type=PER_TENSOR"),
        (
            't, y = ms.EmbedLayerNormalization(x, "", W, W, "", G, G, holes)',
            TOKENS | {"W": floats(10, 8), "G": floats(8)},
            "the output 'y'",
        ),
    ],
)
def test_what_is_not_handled_is_not_guessed(text, values, cause):
    assert cause in judged(text, values).golden["y"].cause


def test_inside_a_branch():
    branch = "b () => (float[2, 5, 8] t) { t = ms.BiasGelu(x, b) }"
    fused = f"y = If(so) <then_branch = {branch}, else_branch = {branch}>"
    holds(fused, "t = Add(x, b) y = Gelu(t)", ROWS | {"so": np.array(True)})


def test_float16_rounds_and_overflows_inside_an_operator():
    values = {name: ROWS[name].astype(np.float16) for name in "xrg"}
    text = "y = ms.SkipLayerNormalization(x, r, g)"
    half = judged(text, values)
    y = half.on_onnxruntime()["y"]
    assert (half.verdict(y=y), half.verdict(y=y * 1.03)) == ("ok", "wrong")
    huge = judged(text, values | {name: np.abs(values[name]) * 100 + 40000 for name in "xr"})
    (mismatch,) = huge.examine(y=y * np.nan).mismatches
    assert "Add 'y' reaches" in mismatch.text


def test_a_close_call_inside_an_operator_may_tip():
    """0 and 255 make the step 1, and rounding decides which way 0.1 × 105 goes."""
    values = {"x": np.float32([[0, 2550, 105, 30]]), "tenth": np.float32(0.1), "w": np.eye(4, dtype=np.uint8)}
    close = judged("t = Mul(x, tenth) y = ms.DynamicQuantizeMatMul(t, w, s)", values | {"s": np.float32(1)})
    assert [close.verdict(y=[[0, 255, each, 3]]) for each in (10, 11)] == ["ok", "ok"]
    assert close.verdict(y=[[0, 255, 10, 4]]) == "wrong"
