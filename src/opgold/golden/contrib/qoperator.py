"""Restates the operators that ONNX Runtime's quantiser writes in its QOperator format as standard ones."""

import onnx
from onnx import NodeProto, helper

from opgold.formats.onnx.graphs import all_nodes, attribute, opsets, subgraphs

_OF_ONE = ("QLinearSigmoid", "QLinearLeakyRelu", "QLinearSoftmax", "QLinearAveragePool", "QLinearGlobalAveragePool")
_OF_TWO = ("QLinearAdd", "QLinearMul")


def as_qdq(model: onnx.ModelProto) -> onnx.ModelProto:
    """Each is its float operator between quantisers. The model itself is left as it is."""
    opset = opsets(model).get("", 0)
    if not any(_restated(node, opset) for node in all_nodes(model.graph)):
        return model
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    _restate(copy.graph, opset)
    return copy


def _restate(graph: onnx.GraphProto, opset: int) -> None:
    for body in (body for node in graph.node for body in subgraphs(node)):
        _restate(body, opset)
    nodes = [new for old in graph.node for new in _restated(old, opset) or [old]]
    del graph.node[:]
    graph.node.extend(nodes)


def _restated(node: NodeProto, opset: int) -> list[NodeProto] | None:
    kind, names = node.op_type, list(node.input)
    if node.domain != "com.microsoft" or len(node.output) != 1 or attribute(node, "channels_last", 0):
        return None
    if kind in ("QuantizeLinear", "DequantizeLinear"):  # for 4 and 16 bits, before ONNX had those
        return [NodeProto(op_type=kind, name=node.name, input=names, output=node.output, attribute=node.attribute)]
    if kind == "QGemm":
        return _gemm(node)
    plain: list[str] = []
    if kind == "QLinearConcat":
        operands, result = names[2:], names[:2]
    elif kind == "QLinearWhere":
        plain, operands, result = names[:1], names[1:7], names[7:]
    elif kind in _OF_ONE + _OF_TWO:
        count = 3 if kind in _OF_ONE else 6
        operands, result = names[:count], names[count:]
    else:
        return None
    if len(result) != 2 or not all(result):  # without its zero point, QuantizeLinear would not know the type
        return None
    if kind == "QLinearSoftmax":  # its axis changed in meaning at opset 13
        is_new = attribute(node, "opset", opset) >= 13
        if is_new != (opset >= 13) or not (is_new or attribute(node, "axis") is not None):
            return None
    y = node.output[0]
    nodes = [
        helper.make_node("DequantizeLinear", operands[at : at + 3], [f"{y}/{at}"]) for at in range(0, len(operands), 3)
    ]
    reals = [*plain, *(each.output[0] for each in nodes)]
    real = helper.make_node(kind.removeprefix("QLinear"), reals, [f"{y}/real"], node.name)
    real.attribute.extend(each for each in node.attribute if each.name not in ("channels_last", "opset"))
    return [*nodes, real, helper.make_node("QuantizeLinear", [f"{y}/real", *result], [y])]


def _gemm(node: NodeProto) -> list[NodeProto] | None:
    """Its bias is at the scale of the product, alpha included. With no scale for its result, that stays a float."""
    names, y = [*node.input, *[""] * 9], node.output[0]
    bias, scale, zero = names[6:9]
    if scale and not zero:
        return None
    nodes = [
        helper.make_node("DequantizeLinear", names[0:3], [f"{y}/a"]),
        helper.make_node("DequantizeLinear", names[3:6], [f"{y}/b"], axis=0 if attribute(node, "transB", 0) else 1),
    ]
    if bias:
        nodes += [
            helper.make_node("Mul", [names[1], names[4]], [f"{y}/scale"]),
            helper.make_node("Cast", [bias], [f"{y}/steps"], to=onnx.TensorProto.FLOAT),
            helper.make_node("Mul", [f"{y}/steps", f"{y}/scale"], [f"{y}/c"]),
        ]
    operands, real = [f"{y}/{each}" for each in ("abc" if bias else "ab")], f"{y}/real" if scale else y
    nodes.append(helper.make_node("Gemm", operands, [real], node.name, beta=attribute(node, "alpha", 1.0)))
    nodes[-1].attribute.extend(node.attribute)
    return [*nodes, helper.make_node("QuantizeLinear", [real, scale, zero], [y])] if scale else nodes
