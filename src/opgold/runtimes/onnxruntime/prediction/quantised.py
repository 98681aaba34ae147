"""Quantised operators in one form, whether they are written as QLinear nodes or between Dequantize and Quantize."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from onnx import TensorProto

from opgold.runtimes.onnxruntime.prediction.graph import Node, Value

_Q, _DQ = "QuantizeLinear", "DequantizeLinear"
_QLINEAR_OPERANDS = {"Conv": 2, "MatMul": 2, "Add": 2, "Mul": 2, "Sigmoid": 1, "AveragePool": 1}


def as_units(nodes: Sequence[Node]) -> Iterator[tuple[Node, list[Node]]]:
    """What a provider judges at once, with the nodes that it stands for. Its quantised values bear their scales."""
    groups = {node: group for node in nodes if (group := _group(node))}
    grouped = {member for _, members in groups.values() for member in members}
    for node in nodes:
        if node in groups:
            yield groups[node]
        elif node not in grouped:
            yield _alone(node), [node]


def _group(node: Node) -> tuple[Node, list[Node]] | None:
    if node.operator in (_Q, _DQ) or not node.given:
        return None
    floats = [value for value in node.given if value.type in (TensorProto.FLOAT, TensorProto.FLOAT16)]
    operands = floats[:1] if node.operator == "Resize" else floats  # its scales stay float
    before = {value: value.producer for value in operands if value.producer and value.producer.operator == _DQ}
    after = [consumer for value in node.outputs for consumer in value.consumers]
    if node.x not in before or not all(value in before and len(value.consumers) == 1 for value in operands):
        return None
    if len(after) != len(node.outputs) or any(each.operator != _Q for each in after):
        return None
    if any(value.is_output for value in (*operands, *node.outputs)):
        return None
    inputs = [_scaled(before[value].x, before[value], 1) if value in before else value for value in node.inputs]
    outputs = [_scaled(each.outputs[0], each, 1) for each in after]
    return replace(node, inputs=inputs, outputs=outputs), [*before.values(), node, *after]


def _alone(node: Node) -> Node:
    if node.operator == _DQ:
        return replace(node, inputs=[_scaled(node.x, node, 1)])
    if node.operator == _Q:
        return replace(node, inputs=[node.x], outputs=[_scaled(node.outputs[0], node, 1)])
    operator = node.operator.removeprefix("QLinear")
    if operator == node.operator or operator not in _QLINEAR_OPERANDS:
        return node
    end = 3 * _QLINEAR_OPERANDS[operator]  # each operand is followed by its scale and zero point, then the output's
    operands = [_scaled(value, node, at + 1) for at in range(0, end, 3) if (value := node.input(at))]
    outputs = [_scaled(node.outputs[0], node, end)]
    return replace(node, operator=operator, inputs=[*operands, *node.inputs[end + 2 :]], outputs=outputs)


def _scaled(value: Value, node: Node, scale_at: int) -> Value:
    scale = node.input(scale_at)
    return replace(value, quantisation=(scale, node.input(scale_at + 1))) if scale else value
