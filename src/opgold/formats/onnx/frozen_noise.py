"""Replaces a model's random operators with fixed noise, so that the rest of it has one right answer."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from opgold.errors import BadInput
from opgold.formats.onnx.graphs import attribute, opsets, subgraphs
from opgold.suite.inputs import uniform

_FREEZABLE = {"RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike", "Bernoulli"}
_TABLE_SIZE = 8191  # a prime, so that the noise does not repeat in step with a tensor's rows
_OPSET_WITH_RANGE = 11
_OPSET_WITH_CAST_LIKE = 15


def freeze_noise(model: onnx.ModelProto, label: str) -> int:
    """Change the model in place, and return the number of nodes that were replaced."""
    numbers, opset = itertools.count(), opsets(model)[""]
    types = {value.name: value.type.tensor_type.elem_type for value in (*model.graph.input, *model.graph.value_info)}

    def visit(graph: onnx.GraphProto | onnx.FunctionProto) -> None:
        for index in reversed(range(len(graph.node))):
            node = graph.node[index]
            for body in subgraphs(node):
                visit(body)
            if node.op_type in _FREEZABLE and not node.domain:
                if opset < _OPSET_WITH_RANGE:
                    raise BadInput(
                        f"{label} has opset {opset}, and --freeze-random needs 11. Export it at a newer one."
                    )
                replacement = list(_fixed(node, next(numbers), opset, types))
                del graph.node[index]
                for new in reversed(replacement):
                    graph.node.insert(index, new)

    for graph in (model.graph, *model.functions):
        visit(graph)
    return next(numbers)


def _fixed(node: onnx.NodeProto, number: int, opset: int, types: dict[str, int]) -> Iterator[onnx.NodeProto]:
    """Nodes that fill the same shape, which may be known only at run time, from a table."""

    def own(name: str) -> str:
        return f"opgold_noise_{number}/{name}"

    def constant(name: str, value: Any) -> onnx.NodeProto:
        return helper.make_node("Constant", [], [own(name)], value=numpy_helper.from_array(np.asarray(value)))

    def step(result: str, operator: str, *inputs: str, **attributes: Any) -> onnx.NodeProto:
        return helper.make_node(operator, [*map(own, inputs)], [own(result)], **attributes)

    if node.input:
        yield helper.make_node("Shape", node.input[:1], [own("shape")])
        yield helper.make_node("Size", node.input[:1], [own("count")])
    else:
        shape = np.array(attribute(node, "shape"), np.int64)
        yield from (constant("shape", shape), constant("count", shape.prod()))
    yield from (constant(name, np.int64(value)) for name, value in (("zero", 0), ("one", 1), ("period", _TABLE_SIZE)))
    yield constant("table", _table(node, own("table")))
    yield step("places", "Range", "zero", "count", "one")
    yield step("wrapped", "Mod", "places", "period")
    yield step("flat", "Gather", "table", "wrapped")
    yield step("noise", "Reshape", "flat", "shape")
    result = own("noise")
    if node.op_type == "Bernoulli":
        yield helper.make_node("Cast", node.input[:1], [own("chance")], to=TensorProto.FLOAT)
        yield step("drawn", "Less", "noise", "chance")
        result = own("drawn")
    wanted = attribute(node, "dtype") or (types.get(node.input[0]) if node.input else TensorProto.FLOAT)
    if not wanted and opset >= _OPSET_WITH_CAST_LIKE:
        yield helper.make_node("CastLike", [result, node.input[0]], node.output)
    else:
        yield helper.make_node("Cast", [result], node.output, to=wanted or TensorProto.FLOAT)


def _table(node: onnx.NodeProto, seed: str) -> Any:
    draws = uniform(0, 1, shape=(12, _TABLE_SIZE), dtype=np.float64).draw(seed)
    if "Normal" in node.op_type:  # a sum of twelve is close to normal, and the same on every processor
        values = (draws.sum(axis=0) - 6) * attribute(node, "scale", 1.0) + attribute(node, "mean", 0.0)
    else:
        low = attribute(node, "low", 0.0)
        values = low + draws[0] * (attribute(node, "high", 1.0) - low)
    return values.astype(np.float32)
