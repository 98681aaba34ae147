"""The predictions restate the providers' source, on the graph that the release in use would offer them."""

import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from opgold.formats.generated_inputs import Sizes
from opgold.runtimes.onnxruntime.prediction.graph import Node, Value
from opgold.runtimes.onnxruntime.prediction.partitions import Unit, partitions
from support.placing import PROGRAM, figures, left, ones, write_convolution
from support.text_models import parse

IMAGE = "(float[1,2,8,8] x) => (float[a,b,c,d] y)"
TARGETS = [("coreml", None), ("coreml", PROGRAM), ("nnapi", None)]
RESIZE = 'y = Resize<mode="nearest", coordinate_transformation_mode="asymmetric", nearest_mode="floor">(x, , s)'
LINEAR = 'y = Resize<mode="linear", coordinate_transformation_mode="asymmetric">'
# A graph of one operator, its weights, and what NeuralNetwork, MLProgram and NNAPI each object to.
RULES = {
    "plain": (f"{IMAGE} {{y = Conv(x, w)}}", {"w": ones(2, 2, 3, 3)}, None, None, None),
    "unlisted": (f"{IMAGE} {{y = Hardmax(x)}}", {}, "lacks", "lacks", "lacks"),
    "listed for one": (f"{IMAGE} {{y = Erf(x)}}", {}, "lacks", None, "lacks"),
    "misspelt in its list": (f"{IMAGE} {{y = ReduceSum(x)}}", {}, None, None, "lacks"),
    "missing from its list": (f"{IMAGE} {{y = ReduceMean<axes=[1]>(x)}}", {}, None, None, None),
    "float16": ("(float16[2] x) => (float16[2] y) {y = Tanh(x)}", {}, "[10]", None, "[10]"),
    "float64": ("(double[2] x) => (double[2] y) {y = Mul(x, x)}", {}, "[11]", "[11]", "[11]"),
    "int64": ("(int64[2] x) => (int64[2] y) {y = Add(x, x)}", {}, "[7]", None, "[7]"),
    "rank 5": ("(float[1,2,2,2,2] x) => (float[1,2,2,2,2] y) {y = Add(x, x)}", {}, None, None, "at most 4"),
    "rank 6": ("(float[1,1,2,2,2,2] x) => (float[1,1,2,2,2,2] y) {y = Tanh(x)}", {}, "above 5", "above 5", None),
    "dynamic": ("(float[n,4] x) => (float[n,4] y) {y = Tanh(x)}", {}, None, None, "dynamic"),
    "no shape": ("(float[] x) => (float[] y) {y = Tanh(x)}", {}, "no known", "no known", "no known"),
    "fed weights": (
        "(float[1,2,8,8] x, float[2,2,3,3] w) => (float[1,2,6,6] y) {y = Conv(x, w)}",
        *({}, "constant", None, "constant"),
    ),
    "weights that can be overridden": (
        "(float[1,2,8,8] x, float[2,2,3,3] w) => (float[1,2,6,6] y) {y = Conv(x, w)}",
        *({"w": ones(2, 2, 3, 3)}, "constant", None, "constant"),
    ),
    "1-D Conv": (
        "(float[1,2,8] x) => (float[1,2,6] y) {y = Conv(x, w)}",
        {"w": ones(2, 2, 3)},
        None,
        None,
        "must be 4",
    ),
    "long Conv": (
        "(float[1,1,1,20000] x) => (float[1,1,1,n] y) {y = Conv(x, w)}",
        *({"w": ones(1, 1, 1, 3)}, "16384", "16384", None),
    ),
    "batched MatMul": ("(float[2,3,3] x) => (float[2,3,3] y) {y = MatMul(x, x)}", {}, "constant", None, None),
    "broadcast MatMul": (
        "(float[2,3,3] x) => (float[2,3,3] y) {y = MatMul(x, w)}",
        *({"w": ones(3, 3)}, "must be 2", None, "matrices"),
    ),
    "scaled Gemm": (
        "(float[2,3] x) => (float[2,3] y) {y = Gemm<alpha=2.0>(x, w)}",
        *({"w": ones(3, 3)}, "alpha", "alpha", "alpha"),
    ),
    "ceil_mode": (f"{IMAGE} {{y = MaxPool<kernel_shape=[3,3], ceil_mode=1>(x)}}", {}, "ceil", None, "ceil"),
    "reflecting GridSample": (
        f'{IMAGE} {{y = GridSample<padding_mode="reflection">(x, g)}}',
        *({"g": ones(1, 2, 2, 2)}, "lacks", "align_corners", "lacks"),
    ),
    "a sum of nothing": (f"{IMAGE} {{y = ReduceSum<noop_with_empty_axes=1>(x)}}", {}, "noop", None, "lacks"),
    "linear, by scales": (f"{IMAGE} {{{LINEAR}(x, , s)}}", {"s": np.float32([1, 1, 2, 2])}, None, "sizes", None),
    "linear, by sizes": (f"{IMAGE} {{{LINEAR}(x, , , s)}}", {"s": np.array([1, 2, 16, 16])}, None, None, None),
    "sizes for any image": (
        f"(float[1,2,h,w] x) => (float[a,b,c,d] y) {{{LINEAR}(x, , , s)}}",
        *({"s": np.array([1, 2, 16, 16])}, "dynamic", None, "dynamic"),
    ),
    "sizes for any batch": (
        f"(float[n,2,8,8] x) => (float[a,b,c,d] y) {{{LINEAR}(x, , , s)}}",
        *({"s": np.array([1, 2, 16, 16])}, "dynamic", "dynamic", "dynamic"),
    ),
    "down to one pixel": (
        f"{IMAGE} {{{LINEAR.replace('asymmetric', 'pytorch_half_pixel')}(x, , , s)}}",
        *({"s": np.array([1, 2, 1, 1])}, "asymmetric", "to 1", "half_pixel"),
    ),
    "Concat of rows": (f"{IMAGE} {{y = Concat<axis=2>(x, x)}}", {}, "axis", None, None),
    "any Clip": (f"{IMAGE} {{y = Clip(x, l, h)}}", {"l": ones(), "h": ones() * 3}, None, None, "0 and 6"),
    "Relu6": (f"{IMAGE} {{y = Clip(x, l, h)}}", {"l": ones() * 0, "h": ones() * 6}, None, None, None),
    "reflecting Pad": (
        f'{IMAGE} {{y = Pad<mode="reflect">(x, p)}}',
        *({"p": np.array([0, 0, 1, 1] * 2)}, "mode", None, "mode"),
    ),
    "doubling": (f"{IMAGE} {{{RESIZE}}}", {"s": np.float32([1, 1, 2, 2])}, None, None, None),
    "halving": (f"{IMAGE} {{{RESIZE}}}", {"s": np.float32([1, 1, 0.5, 0.5])}, "enlarge", None, None),
    "lone Reshape": (f"{IMAGE} {{y = Reshape(x, s)}}", {"s": np.array([2, 1, 8, 8])}, "worth", "worth", "worth"),
}


@pytest.mark.parametrize("rule", RULES)
def test_each_provider_objects_as_its_source_does(place, rule):
    text, weights, *objections = RULES[rule]
    for (on, options), objection in zip(TARGETS, objections, strict=True):
        reasons = list(left(place(text, on, options=options, **weights)).values())
        assert len(reasons) == bool(objection), (on, options, reasons)
        assert all(objection in reason for reason in reasons), (on, options, reasons)


def test_it_predicts_on_the_optimised_graph(place):
    text = f"{IMAGE} {{k = Hardmax(w) c = Conv(x, k) i = Identity(c) y = BatchNormalization(i, s, s, s, s)}}"
    weights = {"w": ones(2, 2, 3, 3), "s": ones(2)}
    assert place(text, "nnapi", **weights).placement["providers"] == {
        "NnapiExecutionProvider": {"nodes": 1, "partitions": 1, "operators": {"Conv": 1}}
    }
    unfolded = place(text, "nnapi", options={"disabled_optimizers": "ConstantFolding"}, **weights)
    assert left(unfolded).keys() == {"Hardmax", "Conv"}


@pytest.mark.parametrize("release", [None, "1.15.1"])
def test_the_cpus_float16_casts_neither_show_nor_cancel_the_models_own(place, release):
    text = """(float[n,4] x) => (float[n,4] y) {
        h = Cast<to=10>(x) a = Sigmoid(h)
        s = Shape<end=1>(x) f = Cast<to=1>(s) r = Sqrt(f) k = Cast<to=10>(r)
        b = Mul(a, k) y = Cast<to=1>(b)}"""
    dynamic = place(text, "coreml", release=release)
    assert [each["operator"] for each in dynamic.placement["left"]].count("Cast") == 4
    fixed = place(text, "coreml", release=release, sizes=Sizes({"n": 2}))
    assert [each["operator"] for each in fixed.placement["left"]] == ["Cast", "Sigmoid", "Mul", "Cast"]
    assert "[10]" in left(fixed)["Sigmoid"]


def test_shapes_are_known_after_an_operator_that_only_the_runtime_knows(place):
    result = place("(float[2,4] x) => (float[2,4] y) {a = com.microsoft.Gelu(x) y = Tanh(a)}", "nnapi")
    assert left(result).keys() == {"Gelu"}


def test_operators_and_types_are_those_of_the_release_in_use(place):
    sine, half = f"{IMAGE} {{y = Sin(x)}}", "(float16[2] x) => (float16[2] y) {y = Tanh(x)}"
    for text in (sine, half):
        assert figures(place(text, "coreml", options=PROGRAM)) == (1, 1, 1)
        assert figures(place(text, "coreml", options=PROGRAM, release="1.22.1")) == (0, 1, 0)
    old = place(sine, "coreml", options=PROGRAM, release="1.15.1")
    assert (old.outcome, old.placement) == ("unavailable", None)
    assert "1.18" in old.message


def test_a_node_between_two_splits_them_and_one_beside_them_does_not(place):
    between = f"{IMAGE} {{a = Tanh(x) b = Hardmax(a) y = Add(a, b)}}"
    beside = f"{IMAGE} {{a = Tanh(x) b = Hardmax(x) y = Add(a, b)}}"
    assert [figures(place(text, "coreml")) for text in (between, beside)] == [(2, 3, 2), (2, 3, 1)]


def test_what_a_branch_reads_orders_the_partitions(place):
    branch = "b () => (float[2] r) {r = Tanh(a)}"
    text = f"""(float[2] x, bool c) => (float[2] y) {{
        a = Tanh(x) i = If<then_branch={branch}, else_branch={branch}>(c) y = Sigmoid(i)}}"""
    assert figures(place(text, "nnapi")) == (2, 3, 2)


def test_nnapi_takes_or_leaves_a_quantised_operator_with_its_quantise_and_dequantise(place, tmp_path):
    pooled = "c = Conv(x, w) y = MaxPool<kernel_shape=[2, 2]>(c)"
    result = place(write_convolution(tmp_path / "m.onnx", "uint8", pooled), "nnapi")
    assert [each["operator"] for each in result.placement["left"]] == ["DequantizeLinear", "MaxPool", "QuantizeLinear"]


@pytest.mark.parametrize(("scale", "taken"), [(1 / 256, 1), (0.01, 0)])
def test_nnapi_fixes_the_scale_of_a_quantised_sigmoid(place, scale, taken):
    text = "(uint8[2] x) => (uint8[2] y) {y = com.microsoft.QLinearSigmoid(x, s, z, t, z)}"
    numbers = {"s": ones(), "z": np.zeros((), "uint8"), "t": np.array(scale, "float32")}
    assert figures(place(text, "nnapi", **numbers))[0] == taken


def test_weights_in_a_file_of_their_own_are_constants(place, tmp_path):
    text = "g (float[n,256] x) => (float[n,256] y) {h = Cast<to=10>(x) m = MatMul(h, w) y = Cast<to=1>(m)}"
    model = parse(text, w=ones(256, 256, dtype="float16"))
    onnx.save(model, tmp_path / "m.onnx", save_as_external_data=True, location="w.bin")
    assert figures(place(tmp_path / "m.onnx", "coreml", options=PROGRAM, sizes=Sizes({"n": 1}))) == (3, 3, 1)


@pytest.mark.parametrize(("on", "release"), [("nnapi", None), ("coreml", "1.22.1")])
def test_external_weights_are_refused_unless_a_pass_has_rewritten_them(place, tmp_path, on, release):
    text = f"g {IMAGE} {{[fused] a = Conv(x, v) b = BatchNormalization(a, s, s, s, s) [plain] y = Conv(b, w)}}"
    weights = {"v": ones(2, 2, 3, 3), "w": ones(2, 2, 3, 3) * 2, "s": ones(2)}
    onnx.save(parse(text, **weights), tmp_path / "m.onnx", save_as_external_data=True, size_threshold=64)
    result = place(tmp_path / "m.onnx", on, release=release)
    assert [(each["node"], "external" in each["reason"]) for each in result.placement["left"]] == [("plain", True)]
    assert result.details["cures"][-1] == "save it as one file, without external data"
    assert figures(place(text[2:], on, release=release, **weights)) == (2, 2, 1)


def test_without_the_optimiser_it_predicts_on_the_graph_as_it_is(place):
    text, off = f"{IMAGE} {{d = Dropout(x) y = Tanh(d)}}", {"graph_optimization_level": "ORT_DISABLE_ALL"}
    assert not left(place(text, "nnapi"))
    assert left(place(text, "nnapi", options={"session_options": off})).keys() == {"Dropout"}


def test_core_ml_leaves_an_arg_max_that_has_a_reader_beside_its_cast(place):
    text = "(float[2,4] x) => (int32[1,4] y, int64[1,4] z) {a = ArgMax(x) y = Cast<to=6>(a) z = Neg(a)}"
    assert "only node" in left(place(text, "coreml"))["ArgMax"]


def test_forbidding_the_fallback_predicts_a_failed_session(place):
    options = {"session_config": {"session.disable_cpu_ep_fallback": 1}}
    assert place(f"{IMAGE} {{y = Tanh(x)}}", "coreml", options=options).outcome == "ok"
    assert place(f"{IMAGE} {{y = Hardmax(x)}}", "coreml", options=options).outcome == "refused"


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.booleans(), st.lists(st.integers(0, 20), max_size=3)), min_size=1, max_size=12))
def test_every_accepted_node_is_in_one_partition_that_never_waits_for_itself(steps):
    units, behind = [], {}  # for each unit, all that it waits for
    for number, (taken, picks) in enumerate(steps):
        sources = [units[pick % number] for pick in picks] if number else []
        reads = [source.node.outputs[0] for source in sources]
        node = Node("", "", "", 1, {}, [*reads], [Value("")], reads)
        node.outputs[0].producer = node
        units.append(unit := Unit(node, [node], None if taken else "no"))
        behind[unit] = {each for source in sources for each in (source, *behind[source])}
    groups = partitions(units)
    assert sorted(map(id, (unit for group in groups for unit in group))) == sorted(
        id(u) for u in units if not u.objection
    )
    for group in map(set, groups):
        outside = {each for unit in group for each in behind[unit]} - group
        assert not any(behind[each] & group for each in outside)


def test_a_constant_that_is_cast_like_a_float16_value_keeps_that_type(place):
    text = """(float16[1,1,2,2] x) => (float16[1,1,4,4] y) {
        k = CastLike(two, x) d = Div(x, k) y = Resize<mode="linear">(d, , scales)}"""
    result = place(text, "coreml", options=PROGRAM, two=ones() * 2, scales=np.float32([1, 1, 2, 2]))
    assert {"Div", "Resize"} <= result.placement["providers"]["CoreMLExecutionProvider"]["operators"].keys()
