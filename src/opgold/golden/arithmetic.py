"""Reads from a graph how coarse its arithmetic is, which its output types alone do not show."""

from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
import onnx
from onnx import numpy_helper

from opgold.formats import Layers, find_format
from opgold.formats.onnx.graphs import all_nodes, all_tensors, attribute, names_read, peek
from opgold.golden.contrib.qoperator import as_qdq
from opgold.worker.job import Artifact

# These pass on some of their input's values unchanged.
SELECTING = {
    *("Concat", "DepthToSpace", "Expand", "Flatten", "Gather", "Identity", "MaxPool", "Pad", "Relu", "Reshape"),
    *("Slice", "SpaceToDepth", "Split", "Squeeze", "Tile", "Transpose", "Unsqueeze"),
}
REQUANTISING = {"QLinearConv", "QLinearMatMul"}
QUANTISING = {"QuantizeLinear", "DynamicQuantizeLinear"}
SEVEN_BITS = 64  # steps: two products of such a weight and a byte still fit 16 bits

_HALVES: dict[int, str] = {onnx.TensorProto.BFLOAT16: "bfloat16", onnx.TensorProto.FLOAT16: "float16"}
_FEW_BITS = {getattr(onnx.TensorProto, f"{sign}INT{bits}") for sign in ("", "U") for bits in (2, 4, 8)}

SHAPED_BY_DATA = {"NonZero", "NonMaxSuppression", "Compress", "Unique"}


@dataclass(frozen=True)
class Outline:
    """What a model's file tells without a run of the oracle."""

    # One step of each output that is a quantised result of arithmetic. None if its elements' scales differ.
    steps: dict[str, float | None] = field(default_factory=dict)
    halves: dict[str, str] = field(default_factory=dict)  # the 16-bit float that feeds each output, if any does
    shaped_by_data: bool = False
    weight_only: bool = False  # some product has quantised weights and a float input
    makers: dict[str, str] = field(default_factory=dict)  # the name of the node that gives each output
    layers: Layers = field(default_factory=Layers)  # where there is no oracle


@lru_cache(maxsize=1)  # each step and data set asks again, and a large file is slow to parse
def outline(model: Artifact) -> Outline:
    model_format = find_format(model.format)
    if model_format.oracle_reads:
        proto = as_qdq(peek(model))
        operators = {node.op_type for body in (proto.graph, *proto.functions) for node in all_nodes(body)}
        shaped_by_data = not operators.isdisjoint({*SHAPED_BY_DATA, "Loop", "If"})
        graph, outputs = proto.graph, {output.name for output in proto.graph.output}
        makers = {name: node.name for node in graph.node for name in node.output if name in outputs}
        return Outline(_steps(graph), _halves(proto), shaped_by_data, bool(weight_only_products(graph)), makers)
    layers = model_format.layers(model)
    return Outline({**model_format.steps(model)}, dict.fromkeys(layers.in_float16, "float16"), layers=layers)


def weight_only_products(graph: onnx.GraphProto) -> set[str]:
    """The results of those that multiply floats by a stored matrix of at most 8 bits."""
    sources = {node.output[0]: node.input[0] for node in all_nodes(graph) if node.op_type == "DequantizeLinear"}
    if not sources:
        return set()
    for node in all_nodes(graph):  # an optimiser removes these first
        is_idle = node.op_type == "Identity" or (
            node.op_type == "Cast" and attribute(node, "to") == onnx.TensorProto.FLOAT
        )
        if is_idle and node.input[0] in sources:
            sources[node.output[0]] = sources[node.input[0]]
    stored = {tensor.name: tensor for tensor in all_tensors(graph)}
    stored |= {node.output[0]: node.attribute[0].t for node in all_nodes(graph) if node.op_type == "Constant"}
    matrices = {name for name, tensor in stored.items() if len(tensor.dims) == 2 and tensor.data_type in _FEW_BITS}
    products = (node for node in all_nodes(graph) if node.op_type in ("MatMul", "Gemm"))
    return {
        each.output[0] for each in products if each.input[0] not in sources and sources.get(each.input[1]) in matrices
    }


def _halves(model: onnx.ModelProto) -> dict[str, str]:
    graph, functions = model.graph, {(each.domain, each.name): each for each in model.functions}
    types = {tensor.name: tensor.data_type for tensor in graph.initializer}
    for port in graph.input:
        types[port.name] = port.type.tensor_type.elem_type or port.type.sequence_type.elem_type.tensor_type.elem_type
    found = {name: _HALVES[kind] for name, kind in types.items() if kind in _HALVES}

    def made_in(body: onnx.GraphProto | onnx.FunctionProto) -> set[int]:
        kinds = {tensor.data_type for tensor in all_tensors(body)}
        for node in all_nodes(body):
            kinds.update(attribute(node, name, 0) for name in ("to", "stash_type", "output_dtype"))
            kinds.update(made_in(functions.pop(key)) if (key := (node.domain, node.op_type)) in functions else ())
        return kinds

    for node in (node for node in graph.node if node.op_type not in ("Shape", "Size")):
        functions = {(each.domain, each.name): each for each in model.functions}
        halves = {found[name] for name in names_read(node) if name in found}
        if node.attribute or functions:
            halves.update(_HALVES[kind] for kind in made_in(onnx.GraphProto(node=[node])) if kind in _HALVES)
        found |= dict.fromkeys(node.output if halves else (), max(halves, default=""))
    return {output.name: found[output.name] for output in graph.output if output.name in found}


def _steps(graph: onnx.GraphProto) -> dict[str, float | None]:
    """That is 1 for integers, and the scale once they are dequantised."""
    constants = {tensor.name: tensor for tensor in graph.initializer}
    for node in graph.node:
        if node.op_type == "Constant" and node.attribute and node.attribute[0].HasField("t"):
            constants[node.output[0]] = node.attribute[0].t

    def value(name: str) -> object:
        known = name in constants and constants[name].data_location != onnx.TensorProto.EXTERNAL
        return numpy_helper.to_array(constants[name]).tolist() if known else name

    computed: set[str] = set()  # real numbers that arithmetic has touched
    scales: dict[str, list[object]] = {}  # of values that were dequantised, then at most selected
    steps: dict[str, float | None] = {}
    for node in graph.node:
        if not node.input or not node.output:
            continue
        source, result = node.input[0], node.output[0]
        data = list(node.input) if node.op_type == "Concat" else [source]
        if node.op_type in REQUANTISING:
            steps[result] = 1.0
        elif node.op_type in QUANTISING:
            rescaled = node.op_type != "QuantizeLinear" or any(
                s != value(node.input[1]) for s in scales.get(source, ())
            )
            if source in computed or source in steps or rescaled:
                steps[result] = 1.0
        elif node.op_type == "DequantizeLinear":
            scales[result] = [scale := value(node.input[1])]
            if source in steps and not isinstance(scale, str):
                sizes = np.unique(np.abs(np.asarray(scale, np.float64)))
                steps[result] = float(sizes[0]) if sizes.size == 1 else None
        elif node.op_type in SELECTING:
            for name in node.output if node.op_type == "Split" else [result]:
                scales[name] = [scale for each in data for scale in scales.get(each, ())]
                if any(each in steps for each in data):
                    steps[name] = (
                        steps[source] if len({steps.get(each) for each in data}) == 1 and source in steps else None
                    )
                if computed.intersection(data):
                    computed.add(name)
        else:
            computed.update(node.output)
    return {output.name: steps[output.name] for output in graph.output if output.name in steps}
