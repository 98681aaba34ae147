"""ONNX to MIL: a node is either refused by name, or gives the oracle's answer once coremltools has saved it."""

import copy
import random
from functools import cache

import numpy as np
import onnx
import pytest

from opgold import Onnx, uniform
from opgold.extend import Unconvertible
from opgold.formats.mil.from_onnx.graph import LOWERINGS, lower
from opgold.formats.onnx.graphs import new_model, read_onnx
from opgold.golden.oracle import OracleFailed, evaluate
from opgold.suite.inputs import materialise
from opgold.zoo import inception_v3, picture, resnet50
from support.mil_nodes import Drawer

# Each opset with the target that its nodes are lowered for. iOS15 is the one without same_lower.
TARGETS = {7: "iOS15", 11: "iOS16", 13: "iOS17", 19: "iOS15", 24: "iOS18"}
DRAWS = {"Conv": 8, "ConvTranspose": 12, "AveragePool": 16, "MaxPool": 16, "Gemm": 6, "BatchNormalization": 6, "Pad": 8}
DRAWN_OPERATORS = sorted(LOWERINGS.keys() - {"Constant"})
X = {"x": uniform(shape=(1, 2, 5, 6))}


@cache
def drawn(opset):
    """The models that are lowered, each with its inputs, and the nodes that are refused, each with the message."""
    lowered, refused = [], []
    for op in filter(lambda op: onnx.defs.has(op, opset), DRAWN_OPERATORS):
        for seed in range(DRAWS.get(op, 3 if onnx.defs.get_schema(op, opset).attributes else 1)):
            rng = random.Random(f"{op}/{opset}/{seed}")
            model, inputs = Drawer(rng, op, opset, rng.choice(["float32"] * 3 + ["float16"])).model(f"{op}{seed}/")
            try:
                lower(model, inputs, TARGETS[opset])
                lowered.append((model, inputs))
            except Unconvertible as refusal:
                refused.append((model.graph.node[0], str(refusal)))
    return lowered, refused


def side_by_side(drawn_models, opset):
    """One model of them all, which costs one conversion."""
    graph = onnx.GraphProto()
    for model, _ in drawn_models:
        graph.MergeFrom(model.graph)
    inputs = {name: value for _, inputs in drawn_models for name, value in inputs.items()}
    return Onnx.made_by(lambda: new_model(graph, opset)), inputs


def refusal_of(text, inputs=X, **fields):
    inputs = materialise(inputs)
    with pytest.raises(Unconvertible) as refusal:
        lower(read_onnx(Onnx(text, **fields).build(inputs)), inputs, "iOS16")
    return str(refusal.value)


@pytest.mark.parametrize("opset", TARGETS)
def test_every_drawn_node_that_is_lowered_gives_the_oracles_answer(emulated, opset):
    lowered, refused = drawn(opset)
    assert len(lowered) > 4 * len(refused)
    for start in range(0, len(lowered), 40):  # coremltools' passes are quadratic in the number of outputs
        model, inputs = side_by_side(lowered[start : start + 40], opset)
        result = emulated.run(model, inputs, minimum_deployment_target=TARGETS[opset])
        assert result.outcome == "ok", result.message


def test_every_drawn_node_that_is_refused_has_its_operator_and_attribute_named():
    refused = [each for opset in TARGETS for each in drawn(opset)[1]]
    assert len(refused) > 20
    for node, message in refused:
        causes = ["pads", *(attribute.name for attribute in node.attribute)]
        assert f" {node.op_type} " in message
        assert any(f" {cause}=" in message for cause in causes), message


def changes_the_answer(model, inputs, attribute):
    without = copy.deepcopy(model)
    without.graph.node[0].attribute.remove(attribute)
    without.graph.output[0].ClearField("type")
    (answer,) = evaluate(model, inputs).values()
    try:
        (other,) = evaluate(without, inputs).values()
    except OracleFailed:
        return True
    return other.dtype != answer.dtype or not np.array_equal(other, answer)


def test_every_attribute_is_refused_or_changes_the_answer_in_some_draw():
    """Or the two tests above would be silent about an attribute that is dropped."""
    declared, noticed, operators = set(), set(), set()
    for opset in TARGETS:
        lowered, refused = drawn(opset)
        for model, inputs in lowered:
            (node,) = model.graph.node
            operators.add(node.op_type)
            declared |= {(node.op_type, name) for name in onnx.defs.get_schema(node.op_type, opset).attributes}
            for attribute in node.attribute:
                if (node.op_type, attribute.name) not in noticed and changes_the_answer(model, inputs, attribute):
                    noticed.add((node.op_type, attribute.name))
        for node, message in refused:
            noticed |= {(node.op_type, each.name) for each in node.attribute if f" {each.name}=" in message}
    assert operators == set(DRAWN_OPERATORS)
    # These matter only in a node that is refused anyway: one that trains, gives Indices, casts to 8-bit floats,
    # contradicts its weight's shape, or makes an empty tensor.
    assert declared - noticed == {
        ("BatchNormalization", "momentum"),
        ("BatchNormalization", "training_mode"),
        ("MaxPool", "storage_order"),
        ("Cast", "round_mode"),
        ("Cast", "saturate"),
        ("Conv", "kernel_shape"),
        ("ConvTranspose", "kernel_shape"),
        ("Reshape", "allowzero"),
    }


def test_an_attribute_that_a_lowering_forgets_is_refused(monkeypatch):
    monkeypatch.setitem(LOWERINGS, "Elu", lambda node: node.call("relu", x=node.input()))
    assert "its attribute alpha cannot be expressed" in refusal_of("y = Elu<alpha=2.0>(x)")


CHANNELS = {"c": np.ones(2, np.float32)}


@pytest.mark.parametrize(
    ("text", "fields", "words"),
    [
        ("y = Hardmax(x)", {}, "Hardmax 'y' to MIL: opgold has no lowering"),
        ("y = my.Relu(x)", {"domains": {"my": 1}, "outputs": {"y": "float[1]"}}, "my.Relu 'y' to MIL: opgold has no"),
        ("y = Gelu(x)", {"outputs": {"y": "float[1]"}}, "opset 17 has no such operator"),
        ("y = Relu(x)", {"opset": 6}, "Cannot lower opset 6"),
        ("y = Relu<slope=1.0>(x)", {}, "slope"),
        ("y, at = MaxPool<kernel_shape=[2, 2]>(x)", {}, "output Indices"),
        ("y = MaxPool<kernel_shape=[2, 2], pads=[2, 0, 0, 0]>(x)", {}, "nothing but padding"),
        ('y = MaxPool<kernel_shape=[2, 2], auto_pad="VALID", pads=[1, 0, 0, 0]>(x)', {}, "both pads and auto_pad"),
        ("y, m, v = BatchNormalization<training_mode=1>(x, c, c, c, c)", {"constants": CHANNELS}, "training_mode=1"),
        ("r = Relu(c)  y = BatchNormalization(x, r, c, c, c)", {"constants": CHANNELS}, "scale is not a constant"),
        ("i = ArgMax(x)  y = Add(i, i)", {}, "its input A is int64"),
        ("s = ArgMax<keepdims=0>(c)  y = Reshape(x, s)", {"constants": {"c": [[1.0]]}}, "depends on ['s']"),
        ("y = Conv<kernel_shape=[3, 3]>(x, w)", {"constants": {"w": uniform(shape=(1, 2, 2, 2))}}, "kernel_shape="),
        ('y = Constant<value_string="a">()', {}, "value_string"),
    ],
)
def test_a_refusal_names_its_cause(text, fields, words):
    assert words in refusal_of(text, **fields)


@pytest.mark.parametrize("value", [np.ones(2, np.float64), np.ones(2, np.int64), np.ones((0, 2), np.float32)])
def test_an_input_that_core_ml_cannot_take_is_refused(value):
    assert f"the input 'x' to MIL: it is {value.dtype}" in refusal_of("y = Identity(x)", {"x": value})


@pytest.mark.parametrize("target", ["iOS15", "iOS16"])
def test_scalars_aliases_constants_and_integers_cross_the_edges(emulated, target):
    text = """
        shape = Constant<value_ints=[-1]>()
        same_shape = Identity(shape)
        flat = Reshape(counts, same_shape)
        real = Cast<to=1>(flat)
        total = ReduceSum<keepdims=0>(real)
        twin = Identity(total)
        echo = Identity(half)
        fixed = Constant<value_floats=[1.5, 2.5]>()
        """
    inputs = {"counts": np.array([[1, -2], [3, 40]], np.int32), "half": np.float16(0.1), "unused": uniform(shape=(2,))}
    model = Onnx(text, outputs=dict.fromkeys(["flat", "total", "twin", "echo", "fixed"]))
    result = emulated.run(model, inputs, minimum_deployment_target=target)
    assert result.outcome == "ok", result.message


def test_log_softmax_stays_accurate_on_large_inputs(emulated):
    result = emulated.run(Onnx("y = LogSoftmax(x)"), {"x": [[10000.0, 10001.0, 10002.0, 10003.0]]})
    assert result.outcome == "ok", result.message


def test_auto_pad_becomes_mils_own_pad_type_where_the_target_has_it(emulated):
    model = Onnx('y = Conv<auto_pad="SAME_LOWER">(x, w)', constants={"w": uniform(shape=(1, 2, 2, 2))})
    old, new = (emulated.saved_operations(model, X, minimum_deployment_target=each)[0] for each in ("iOS15", "iOS16"))
    assert (old["parameters"]["pad_type"], old["parameters"]["pad"]) == ("custom", [1, 0, 1, 0])
    assert new["parameters"]["pad_type"] == "same_lower"


@pytest.mark.parametrize(("make", "size", "convolutions"), [(resnet50, 224, 53), (inception_v3, 299, 94)])
def test_the_large_networks_are_lowered(make, size, convolutions):
    program = lower(make(), {"image": picture(size)}, "iOS16")
    assert sum(call.op == "conv" for call in program.calls) >= convolutions
    assert program.outputs[0].shape[:2] == [1, 1000]
