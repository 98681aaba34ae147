"""A fault in one layer is found, explained and cured."""

import warnings

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from opgold import Tolerance
from opgold.accuracy.text import describe
from opgold.devices.host_device import host_hardware
from support.shrunk import amplify, anonymised, convnet, net_of, transformer

# For each net, the tensors whose range can be spoilt, with the node that the layer is named after.
RANGES = {
    convnet: {"r1": "c1", "r2": "c2", "c3": "c3", "skip": "skip", "r3": "sum", "r4": "c4", "y": "y"},
    transformer: {f"{name}{block}": f"{name}{block}" for name in ("q", "k", "v", "o", "up", "down") for block in "01"},
}
# And the layers that can be made to overflow: their weights, and the later ones that undo the gain.
GAINS = {
    convnet: {"c2": (["w2", "b2"], ["w3"]), "c4": (["w4", "b4"], ["wy"]), "c1": (["w1", "b1"], ["w2", "ws"])},
    transformer: {
        f"{name}{block}": ([f"w{name}{block}"], [f"w{later}{block}"])
        for name, later in (("q", "k"), ("k", "q"), ("v", "o"))
        for block in "01"
    },
}


def planted(make, cause, folder, seed):
    """The net, its shipped model, and the node at fault."""
    net, random = make(folder, seed, samples=2), np.random.default_rng(seed)
    if cause == "float16 overflow":
        name = random.choice([*GAINS[make]])
        amplify(net, *GAINS[make][name], random.uniform(2, 4) * 65504 / net.values(name).max())
        return net, net.halved(keep_io_types=True, max_finite_val=65504), f"node_{name}"
    name = random.choice([*RANGES[make]])
    values, factor = net.values(name), random.uniform(40, 80) if cause == "coarse scale" else random.uniform(0.1, 0.2)
    shipped = net.quantised(ranges={name: (values.min() * factor, values.max() * factor)})
    return net, shipped, f"node_{RANGES[make][name]}"


def found(result):
    return result.accuracy["culprit"], result.accuracy.get("cause")


def sqnr(result):
    (output,) = result.accuracy["outputs"].values()
    return output["sqnr_db"]


def pasted(net, result):
    """The model that the cure makes, when it is run as it was printed."""
    with warnings.catch_warnings(action="ignore"):
        exec(result.accuracy["cure"], {"reader": net.reader()})
    return net.folder / "cured.onnx"


@pytest.mark.parametrize("make", [convnet, transformer])
def test_a_planted_fault_is_named_with_its_cause_in_19_of_20_trials(make, session, tmp_path):
    missed = []
    for seed in range(20):
        cause = ("coarse scale", "clipped range", "float16 overflow")[seed % 3]
        net, shipped, node = planted(make, cause, tmp_path, seed)
        if (said := found(net.measure(session, shipped))) != (node, cause):
            missed.append((seed, node, cause, said))
    assert len(missed) <= 1, missed


@pytest.mark.parametrize("form", ["QOperator", "anonymous QDQ", "anonymous QOperator"])
def test_layers_line_up_through_integer_operators_and_without_names(form, session, tmp_path):
    from onnxruntime.quantization import QuantFormat, QuantType

    net = convnet(tmp_path)
    kinds = {"quant_format": QuantFormat[form.split()[-1]], "activation_type": QuantType.QUInt8}
    shipped = net.quantised(ranges=dict.fromkeys(["c2", "r2"], (0, net.values("r2").max() / 8)), **kinds)
    result = net.measure(session, anonymised(shipped) if "anonymous" in form else shipped)
    assert found(result) == ("node_c2", "clipped range")
    layers = {each["name"].removeprefix("node_"): each for each in result.accuracy["layers"]}
    assert [*layers] == ["c1", "p", "c2", "c3", "skip", "sum", "c4", "flat", "y"]
    assert layers["c2"]["nodes"] == ["node_c2", "node_r2"]
    assert layers["c3"]["sqnr_db"] < 10 < 25 < layers["c3"]["alone_sqnr_db"]


def test_query_key_and_value_are_told_apart_by_their_weights(session, tmp_path):
    net = transformer(tmp_path)
    shipped = onnx.load(net.quantised(ranges={"k1": (-200, 200)}))
    nodes = [*shipped.graph.node]
    first, last = (next(at for at, node in enumerate(nodes) if node.name == f"node_{each}1") for each in "qk")
    nodes[first], nodes[last] = nodes[last], nodes[first]
    swapped = onnx.ModelProto.FromString(shipped.SerializeToString())
    del swapped.graph.node[:]
    swapped.graph.node.extend(nodes)
    assert found(net.measure(session, anonymised(net.save("swapped", swapped)))) == ("node_k1", "coarse scale")


def test_a_mask_that_float16_cannot_hold_is_no_culprit(session, tmp_path):
    net = transformer(tmp_path, masked=-3e38)
    result = net.measure(session, net.halved(), min_sqnr=45)
    assert result.outcome == "ok"
    assert min(each["alone_sqnr_db"] for each in result.accuracy["layers"]) > 50


def test_what_a_relu_removes_is_no_error(session, tmp_path):
    net = convnet(tmp_path)
    result = net.measure(session, net.quantised(extra_options={"QDQKeepRemovableActivations": True}))
    layers = {each["name"]: each["alone_sqnr_db"] for each in result.accuracy["layers"]}
    assert "node_r2" in layers
    assert min(layers.values()) > 25


@pytest.mark.parametrize("steps", [0, -(2**31)])
def test_a_lost_bias(steps, session, tmp_path):
    net = convnet(tmp_path)
    net.change("b3", lambda bias: bias + 3 * np.eye(8)[2])
    shipped = onnx.load(net.quantised())
    bias = next(each for each in shipped.graph.initializer if each.name == "b3_quantized")
    bias.CopyFrom(
        numpy_helper.from_array(np.where(np.eye(8)[2], np.int32(steps), numpy_helper.to_array(bias)), bias.name)
    )
    result = net.measure(session, net.save("lost", shipped))
    assert found(result) == ("node_c3", "lost bias")
    assert "channel 2" in result.accuracy["why"]


def test_weights_that_are_simply_others(session, tmp_path):
    net, other = convnet(tmp_path), convnet(tmp_path)
    other.change("w3", lambda weights: weights * 1.01)
    result = net.measure(session, other.save("other"))
    assert found(result) == ("node_c3", "changed weights")
    assert "1.0%" in result.accuracy["why"]


def test_a_model_against_itself_has_no_culprit(session, tmp_path):
    net = transformer(tmp_path)
    result = net.measure(session, net.save(), min_sqnr=100)
    assert (result.outcome, result.accuracy["culprit"], len(result.accuracy["layers"])) == ("ok", None, 35)


def outlier_channel(net):
    """One channel is a thousand times the others, and the next layer all but ignores it."""
    net.change("b2", lambda bias: bias + 1000 * np.eye(8)[0])
    net.change("w3", lambda weights: weights * (1 - np.eye(8)[0])[:, None, None])
    return net.quantised()


def outlier_input(net):
    net.change("w1", lambda weights: weights * np.float32([0, 1, 1])[:, None, None])
    for sample in net.samples:
        sample["x"][0, 0] = 500
    return net.quantised()


def outlier_weight(net):
    net.change("w4", lambda weights: weights * np.float32([300, *[1] * 7])[:, None, None, None])
    net.change("wy", lambda weights: weights * np.repeat([0, *[1] * 7], 36))
    return net.quantised()


def too_large(net):
    amplify(net, ["w2", "b2"], ["w3"], 5e4)
    return net.halved()


def too_small(net):
    amplify(net, ["w2", "b2"], ["w3"], 3e-7)
    net.change("w3", lambda weights: weights / 1e3)
    net.change("ws", lambda weights: weights / 1e3)
    net.change("w4", lambda weights: weights * 1e3)
    for name in ("b3", "bs"):
        net.change(name, lambda bias: bias / 1e3)
    return net.halved()


@pytest.mark.parametrize(
    ("spoil", "node", "cause"),
    [
        (outlier_channel, "node_c2", "coarse scale"),
        (outlier_input, "node_c1", "coarse scale"),
        (too_large, "node_c2", "float16 overflow"),
        (too_small, "node_c2", "float16 underflow"),
    ],
)
def test_the_cure_works_as_it_is_printed(spoil, node, cause, session, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    net = convnet(tmp_path)
    result = net.measure(session, spoil(net), min_sqnr=22)
    assert (result.outcome, *found(result)) == ("wrong", node, cause)
    cured = net.measure(session, pasted(net, result), min_sqnr=22)
    assert cured.outcome == "ok", cured.message
    assert sqnr(cured) < 90  # the rest of it is still shrunk
    assert "no gain" not in result.accuracy["cure"]


def test_a_cure_that_shrinks_nothing_says_so(session, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    net = convnet(tmp_path)
    result = net.measure(session, net.quantised(ranges=dict.fromkeys(RANGES[convnet], (-0.01, 0.01))), min_sqnr=22)
    assert "no gain" in result.accuracy["cure"]
    assert all(each.data_type != onnx.TensorProto.INT8 for each in onnx.load(pasted(net, result)).graph.initializer)


def test_the_cure_keeps_the_options_that_made_the_model(session, tmp_path, monkeypatch):
    from onnxruntime.quantization import QuantFormat, QuantType

    monkeypatch.chdir(tmp_path)
    net, options = convnet(tmp_path), {"quant_format": QuantFormat.QOperator, "activation_type": QuantType.QUInt8}
    result = net.measure(session, net.quantised(ranges={"c3": (-300, 300)}, per_channel=True, **options))
    cured = onnx.load(pasted(net, result))
    meant = onnx.load(net.quantised(per_channel=True, nodes_to_exclude=["node_c3", "node_sum"], **options))
    assert cured.graph.node == meant.graph.node
    assert [each.raw_data for each in cured.graph.initializer] == [each.raw_data for each in meant.graph.initializer]


def test_a_table_in_a_dynamic_model_is_cured_by_the_dynamic_quantiser(session, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    weights = {"table": random.normal(size=(9, 16)), "w": random.normal(size=(16, 16))}
    weights["table"][8] *= 200
    net = net_of("rows = Gather(table, ids) y = MatMul(rows, w)", weights, [{"ids": np.arange(8)}], tmp_path)
    result = net.measure(session, net.quantised(dynamic=True, reduce_range=True), min_sqnr=20)
    assert (result.outcome, *found(result)) == ("wrong", "node_rows", "coarse scale")
    assert "quantize_dynamic" in result.accuracy["cure"]
    assert net.measure(session, pasted(net, result), min_sqnr=20).outcome == "ok"


def test_the_cure_names_the_nodes_of_a_model_that_has_no_names(session, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    weights = {"a": random.normal(size=(16, 16)), "b": random.normal(size=(16, 16)) * (1 - np.eye(16)[0])[:, None]}
    samples = [{"x": random.normal(size=(4, 16)).astype(np.float32)}]
    net = net_of(
        "h = MatMul(x, a) g = Add(h, c) y = MatMul(g, b)", {**weights, "c": 3e3 * np.eye(16)[0]}, samples, tmp_path
    )
    for node in net.model.graph.node:
        node.name = ""
    result = net.measure(session, net.quantised(dynamic=True, reduce_range=True), min_sqnr=15)
    assert (result.outcome, *found(result)) == ("wrong", "y", "coarse scale")
    assert net.measure(session, pasted(net, result), min_sqnr=15).outcome == "ok"


@pytest.mark.parametrize("dynamic", [False, True])
def test_sums_that_saturate_are_told_from_a_bad_scale(dynamic, session, tmp_path, monkeypatch):
    """Large weights of one sign meet large inputs. Any other core gets this right."""
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    weights = {"a": random.uniform(0.8, 1, (32, 16)), "one": [1]}
    samples = [{"x": random.uniform(0, 1, (8, 32)).astype(np.float32)}]
    net = net_of("h = MatMul(x, a) y = Add(h, one)", weights, samples, tmp_path)
    result = net.measure(session, net.quantised(dynamic=dynamic, reduce_range=False), min_sqnr=30)
    if host_hardware().arch == "x86_64" and not host_hardware().facts.get("vnni"):
        assert (result.outcome, *found(result)) == ("wrong", "node_h", "saturated sums")
        result = net.measure(session, pasted(net, result), min_sqnr=30)
    assert (result.outcome, result.accuracy["cause"]) == ("ok", "coarse scale")


def test_an_overflow_that_the_cpu_hides_is_still_told(session, tmp_path):
    """On x86 it computes a run of float16 nodes in float32."""
    net = net_of("square = Mul(x, x) y = Sqrt(square)", {}, [{"x": np.float32([300, 400, 500])}], tmp_path)
    result = net.measure(session, net.halved())
    assert found(result) == ("node_square", "float16 overflow")
    assert result.outcome == "wrong" or any("overflows float16" in note for note in result.notes)


def test_a_fusion_that_exposing_blocks_still_counts_and_no_layer_is_blamed(session, tmp_path):
    """ONNX Runtime takes this for a layer normalisation, whatever the exponent."""
    text = """
        mean = ReduceMean<axes=[-1]>(x)  centred = Sub(x, mean)  power = Pow(centred, four)
        spread = ReduceMean<axes=[-1]>(power)  safe = Add(spread, tiny)  root = Sqrt(safe)
        unit = Div(centred, root)  scaled = Mul(unit, gain)  y = Add(scaled, shift)
    """
    constants = {"four": 4, "tiny": 1e-5, "gain": np.ones(8), "shift": np.ones(8) / 8}
    net = net_of(text, constants, [{"x": np.arange(16, dtype=np.float32).reshape(1, 2, 8)}], tmp_path)
    result = net.measure(session, net.save())
    assert (result.outcome, result.accuracy["exposed_agrees"], result.accuracy["culprit"]) == ("wrong", False, None)
    assert result.accuracy["layers"][-1]["sqnr_db"] > 100
    assert any("disagree" in note for note in result.notes)
    assert net.measure(session, net.save(), "onnxruntime:unoptimised").accuracy["exposed_agrees"]


def chain(folder, text, **more):
    """Three products, of which `a` and `c` each hold an outlier that the samples never meet."""
    random = np.random.default_rng(0)
    weights = {name: random.normal(0, 0.2, (32, 32)) for name in "abc"}
    weights["a"][0] = weights["c"][0] = 300
    weights["a"][:, 0] = weights["b"][:, 0] = 0
    samples = [{"x": np.float32(random.normal(size=(4, 32)) * (np.arange(32) > 0))}]
    return net_of(text, weights | more, samples, folder)


def operators(path):
    return [node.op_type for node in onnx.load(path).graph.node]


def test_the_cure_takes_in_every_bad_layer_and_a_gemm_that_the_quantiser_renames(session, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    net = chain(tmp_path, "h = Gemm(x, a, bias) g = MatMul(h, b) y = MatMul(g, c)", bias=np.zeros(32))
    result = net.measure(session, net.quantised(dynamic=True, reduce_range=True), min_sqnr=25)
    cured = pasted(net, result)
    assert (result.outcome, net.measure(session, cured, min_sqnr=25).outcome) == ("wrong", "ok")
    assert operators(cured).count("MatMulInteger") == 1


@pytest.mark.parametrize("form", ["QOperator", "QDQ"])
def test_the_cure_of_four_bit_weights_makes_a_model(form, session, tmp_path, monkeypatch):
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer, QuantFormat

    monkeypatch.chdir(tmp_path)
    net = chain(tmp_path, "h = MatMul(x, a) g = MatMul(h, b) y = MatMul(g, c)")
    made = {"block_size": 16, "quant_format": QuantFormat[form], "nodes_to_exclude": ["node_y"]}
    quantiser = MatMulNBitsQuantizer(onnx.load(net.save()), **made)
    quantiser.process()
    result = net.measure(session, net.save("int4", quantiser.model.model), min_sqnr=15)
    assert (result.outcome, *found(result)) == ("wrong", "node_h", "coarse scale")
    cured = pasted(net, result)
    assert net.measure(session, cured, min_sqnr=15).outcome == "ok"
    assert "4 bits" in result.accuracy["why"]
    (kept,) = (node for node in onnx.load(cured).graph.node if node.op_type != "MatMul")
    assert kept in quantiser.model.model.graph.node


@pytest.mark.parametrize("made", [{"op_types_to_quantize": ["Conv"]}, {"nodes_to_exclude": ["node_c4", "node_y"]}])
def test_the_cure_leaves_in_float_what_was_so(made, session, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    net = convnet(tmp_path)
    result = net.measure(session, net.quantised(ranges={"c1": (-300, 300), "r1": (0, 300)}, **made), min_sqnr=22)
    cured = onnx.load(pasted(net, result))
    stored = {each.name for each in cured.graph.initializer}
    assert (result.accuracy["culprit"], {"w1", "wy", "w3_quantized"} - stored) == ("node_c1", set())
    assert ("w4" in stored) == ("nodes_to_exclude" in made)


def test_a_scale_that_a_mask_sets_is_coarse_and_no_calibration_would_mend_it(session, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    net = transformer(tmp_path, masked=-3e38)
    result = net.measure(session, net.quantised(), min_sqnr=18)
    assert (result.outcome, result.accuracy["cause"]) == ("wrong", "coarse scale")
    assert net.measure(session, pasted(net, result), min_sqnr=18).outcome == "ok"


def test_the_culprit_feeds_the_output_that_failed(session, tmp_path):
    text = "g = MatMul(x, b) faint = Mul(g, small) steady = Add(x, faint) y = MatMul(x, a)"
    net, other = (chain(tmp_path, text, small=[1e-4]) for _ in range(2))
    other.change("b", lambda weights: -weights)
    other.change("a", lambda weights: weights * 1.1)
    result = net.measure(session, other.save("other"), min_sqnr=25)
    assert ([each.output for each in result.mismatches], result.accuracy["culprit"]) == (["y"], "node_y")
    (marked,) = (line for line in describe(result, Tolerance()).splitlines() if "<-" in line)
    assert marked.startswith("node_y")


def test_a_culprit_that_explains_little_of_the_error_is_said_to(session, tmp_path):
    net, other = (chain(tmp_path, "g = MatMul(x, b) h = MatMul(x, a) y = Sub(g, h)") for _ in range(2))
    near = numpy_helper.to_array(next(each for each in net.model.graph.initializer if each.name == "b"))
    net.change("a", lambda _: near * 1.01)
    other.change("a", lambda _: near * 1.02)
    result = net.measure(session, other.save("other"))
    assert (result.outcome, result.accuracy["culprit"]) == ("wrong", "node_h")
    assert any("worse than any layer alone" in note and "grows most at node_y" in note for note in result.notes)
