"""Holds an ONNX model to the limits, before anything runs it."""

from collections.abc import Iterable, Iterator

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnx.external_data_helper import uses_external_data

from opgold.errors import BadInput
from opgold.formats.limits import Limits
from opgold.formats.onnx.graphs import all_nodes, attribute, subgraphs

_SHAPE_INPUT = {"ConstantOfShape": 0, "Expand": 1, "Tile": 1}  # their result has at least that many elements


def check_limits(label: str, model: onnx.ModelProto, limits: Limits) -> None:
    """External weights are exempt, since they take no more room than their file does."""
    _check_nesting(label, model, limits.max_nesting)
    graphs = [model.graph, *(body for node in all_nodes(model.graph) for body in subgraphs(node))]
    for graph in graphs:
        for name, shape, element_type in _stated_tensors(graph):
            known = element_type in helper.get_all_tensor_dtypes()
            dtype = helper.tensor_dtype_to_np_dtype(element_type) if known else np.dtype(np.uint8)
            limits.check_tensor(f"{label}: the tensor {name!r}", shape, dtype)


def _check_nesting(label: str, model: onnx.ModelProto, max_nesting: int) -> None:
    functions = {(each.domain, each.name, each.overload): each for each in model.functions}
    level: list[onnx.GraphProto | onnx.FunctionProto] = [model.graph]
    for _ in range(max_nesting + 1):
        nodes = [node for graph in level for node in graph.node]
        called = {(node.domain, node.op_type, node.overload) for node in nodes} & functions.keys()
        level = [*(body for node in nodes for body in subgraphs(node)), *(functions[key] for key in called)]
        if not level:
            return
    raise BadInput(
        f"{label} nests subgraphs or function calls more than {max_nesting} deep. "
        "Unless a function calls itself, which ONNX forbids, raise --max-nesting."
    )


def _stated_tensors(graph: onnx.GraphProto) -> Iterator[tuple[str, Iterable[int], int]]:
    """The name, shape and type of each tensor whose size shows without running anything."""
    external = {tensor.name for tensor in graph.initializer if uses_external_data(tensor)}
    constants = {tensor.name: tensor for tensor in graph.initializer if tensor.name not in external}
    for node in graph.node:
        if node.op_type == "Constant" and node.output:
            value = attribute(node, "value")
            if isinstance(value, onnx.TensorProto) and not uses_external_data(value):
                constants[node.output[0]] = value
    yield from ((name, tensor.dims, tensor.data_type) for name, tensor in constants.items())
    yield from ((each.values.name, each.dims, each.values.data_type) for each in graph.sparse_initializer)
    for value in (*graph.input, *graph.output, *graph.value_info):
        if value.name not in external:
            tensor = value.type.tensor_type
            sizes = [dim.dim_value if dim.HasField("dim_value") else -1 for dim in tensor.shape.dim]
            yield value.name, [size for size in sizes if size >= 0], tensor.elem_type
    for node in graph.node:
        place = _SHAPE_INPUT.get(node.op_type)
        if place is not None and place < len(node.input) and node.input[place] in constants and node.output:
            shape = constants[node.input[place]]
            held = len(shape.int64_data) or len(shape.raw_data) / 8
            if shape.data_type == onnx.TensorProto.INT64 and list(shape.dims) == [held]:
                filler = attribute(node, "value")
                element_type = getattr(filler, "data_type", onnx.TensorProto.FLOAT)
                yield node.output[0], numpy_helper.to_array(shape).tolist(), element_type
