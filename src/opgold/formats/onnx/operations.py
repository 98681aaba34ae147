"""A graph's nodes without their names, shapes or weights: what two models can have in common."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from operator import attrgetter
from typing import Any

import numpy as np
import onnx
from onnx import AttributeProto, defs, helper

from opgold.formats import Operation
from opgold.formats.onnx.graphs import all_nodes

_SMALL = 1024  # elements: shape inference reads the values of no larger constant
_VALUE = attrgetter("i", "s", "ints")
_NO_SIZE = onnx.TensorShapeProto.Dimension(dim_value=0)
_PLAIN = {"dilations": 1, "strides": 1, "pads": 0, "output_padding": 0}  # the defaults that no schema holds


def element_types(model: onnx.ModelProto, nodes: Sequence[onnx.NodeProto]) -> dict[str, np.dtype[Any]]:
    """Inferred without the weights, which would take longer to copy than all the rest."""
    graph, light = model.graph, onnx.GraphProto(node=nodes, name="light")
    light.input.extend(graph.input)
    light.value_info.extend([*graph.value_info, *graph.output])
    declared = {each.name for each in graph.input}
    for tensor in graph.initializer:
        if np.prod(tensor.dims) <= _SMALL:
            light.initializer.append(tensor)
        if tensor.name not in declared:
            light.input.append(helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims))
    bare = helper.make_model(light, opset_imports=model.opset_import, functions=model.functions)
    return declared_types(onnx.shape_inference.infer_shapes(bare).graph)


def declared_types(graph: onnx.GraphProto) -> dict[str, np.dtype[Any]]:
    kinds = {each.name: each.type.tensor_type.elem_type for each in (*graph.input, *graph.value_info, *graph.output)}
    return {name: helper.tensor_dtype_to_np_dtype(kind) for name, kind in kinds.items() if kind}


def operations_of_model(model: onnx.ModelProto) -> set[Operation]:
    types = declared_types(model.graph)
    with suppress(onnx.shape_inference.InferenceError, onnx.checker.ValidationError):  # a model that fails may be odd
        types = element_types(model, model.graph.node)
    inner = (each for function in model.functions for each in operations_of(function, {}))
    return {*operations_of(model.graph, types), *inner}


def operations_of(graph: onnx.GraphProto | onnx.FunctionProto, types: dict[str, np.dtype[Any]]) -> Iterator[Operation]:
    """ONNX Runtime's FusedConv, FusedGemm and FusedMatMul count as the operators whose kernels they run.

    Its QLinearSoftmax and the like count as the plain operator too, since they are what its fusions make of that.
    """
    nodes = [node for node in all_nodes(graph) if node.op_type != "Constant"]
    makers = {name: node.op_type for node in nodes for name in node.output if name}
    inputs = graph.input if isinstance(graph, onnx.GraphProto) else ()
    empty = {each.name for each in inputs if _NO_SIZE in each.type.tensor_type.shape.dim}
    if isinstance(graph, onnx.GraphProto) and {each.name for each in inputs} & {each.name for each in graph.output}:
        yield Operation("input as output")  # no node, but a path of its own through runtimes and converters
    for node in nodes:
        ends = (*node.input[:1], *node.output[:1])
        # Past an operator that ONNX does not know, half of a pair of types would pass for the whole.
        kinds = frozenset(types[name].name for name in ends if types.keys() >= {*ends})
        traits = {*_traits(node), *(f"after {makers[name]}" for name in node.input if name in makers)}
        traits |= {"empty"} if empty.intersection(node.input) else set()
        modes = frozenset(_modes(node))
        yield Operation(node.op_type.removeprefix("Fused"), kinds, modes, frozenset(traits))
        if node.domain and node.op_type.startswith("QLinear"):
            yield Operation(node.op_type.removeprefix("QLinear"), modes=modes, traits=frozenset(traits))


def _modes(node: onnx.NodeProto) -> Iterator[str]:
    """Both sorts of SAME padding take one path through a kernel."""
    for each in _unusual(node, AttributeProto.STRING):
        yield f"{each.name}={each.s.decode(errors='replace').removesuffix('_UPPER').removesuffix('_LOWER')}"


def _traits(node: onnx.NodeProto) -> Iterator[str]:
    yield from (each.name for each in _unusual(node, AttributeProto.INT))
    yield from (each.name for each in _unusual(node, AttributeProto.INTS) if set(each.ints) != {_PLAIN.get(each.name)})


def _unusual(node: onnx.NodeProto, kind: int) -> Iterator[AttributeProto]:
    """Its attributes of this kind that are not at their defaults."""
    declared = defs.get_schema(node.op_type).attributes if not node.domain and defs.has(node.op_type) else {}
    for each in node.attribute:
        default = declared[each.name].default_value if each.name in declared else AttributeProto()
        if each.type == kind and not (default.type and _VALUE(each) == _VALUE(default)):
            yield each
