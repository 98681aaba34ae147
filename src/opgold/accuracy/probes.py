"""Copies of a model that show its layers. Quantised values go in and out as floats, through their own quantisers."""

from collections.abc import Collection, Mapping

import onnx
from onnx import NodeProto, helper

from opgold.accuracy.graph import Graph, Quantiser, Value
from opgold.formats.onnx.graphs import IR_WITH_FREE_INITIALIZERS, names_read
from opgold.worker.job import Tensors

_ALONE = "/opgold_alone"


def exposed_name(value: Value) -> str:
    return f"{value.held}/opgold_real" if value.quantiser else value.held


def alone_name(value: Value) -> str:
    return exposed_name(value) + _ALONE


def fed_name(value: Value) -> str:
    return f"{value.root}/opgold_fed" if value.quantiser and not value.path else value.root


def exposed(graph: Graph, values: Collection[Value]) -> onnx.ModelProto:
    """The model, with these values as further outputs."""
    nodes, outputs = [*graph.nodes], {each.name: each for each in graph.model.graph.output}
    for value in values:
        if value.quantiser:
            nodes.append(_recoding("DequantizeLinear", value.quantiser, value.held, exposed_name(value)))
        outputs.setdefault(exposed_name(value), _declared(exposed_name(value), value, graph))
    return _model(graph, nodes, {}, outputs.values())


def isolated(graph: Graph, values: Collection[Value], fed: Tensors) -> onnx.ModelProto:
    """The model, cut at each of these values: its node writes an output, and its readers read an input from `fed`."""
    cut, nodes = {value.root: value for value in values}, []
    for node in graph.nodes:
        nodes.append(_renamed(node, {name: name + _ALONE for name in node.output if name in cut}, reads=False))
        for value in (cut[name] for name in node.output if name in cut):
            names = {name: name + _ALONE for name in value.names}
            nodes += [_renamed(step, names, reads=True) for step in value.path]
            if value.quantiser:
                nodes.append(_recoding("DequantizeLinear", value.quantiser, names[value.held], alone_name(value)))
            if value.quantiser and not value.path:
                nodes.append(_recoding("QuantizeLinear", value.quantiser, fed_name(value), value.root))
    inputs = {fed_name(value): fed[fed_name(value)] for value in values}
    return _model(graph, nodes, inputs, [_declared(alone_name(value), value, graph) for value in values])


def _recoding(operator: str, quantiser: Quantiser, source: str, result: str) -> NodeProto:
    node = helper.make_node(operator, [source, *quantiser.names], [result], result, domain=quantiser.domain)
    if quantiser.scale.size > 1:
        node.attribute.append(helper.make_attribute("axis", quantiser.axis))
    return node


def _renamed(node: NodeProto, names: Mapping[str, str], *, reads: bool) -> NodeProto:
    if not names:
        return node
    copy = NodeProto()
    copy.CopyFrom(node)
    copy.output[:] = [names.get(name, name) for name in node.output]
    if reads:
        copy.input[0], copy.name = names[node.input[0]], copy.output[0]
    return copy


def _declared(name: str, value: Value, graph: Graph) -> onnx.ValueInfoProto:
    dtype = value.quantiser.scale.dtype if value.quantiser else graph.types.get(value.held)
    if dtype is None:
        return onnx.ValueInfoProto(name=name)
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(dtype), None)


def _model(
    graph: Graph, nodes: list[NodeProto], fed: Tensors, outputs: Collection[onnx.ValueInfoProto]
) -> onnx.ModelProto:
    """With only the nodes and weights that the outputs need. It takes the model's own inputs, and those of `fed`."""
    source, needed, kept = graph.model, {each.name for each in outputs}, []
    for node in reversed(nodes):
        if needed.intersection(node.output):
            kept.append(node)
            needed.update(names_read(node))
    model = onnx.ModelProto(ir_version=max(source.ir_version, IR_WITH_FREE_INITIALIZERS))
    model.opset_import.extend(source.opset_import)
    model.functions.extend(source.functions)
    made = model.graph
    made.name = source.graph.name
    made.node.extend(reversed(kept))
    made.input.extend(each for each in source.graph.input if each.name in needed or each.name in graph.values)
    made.input.extend(
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
        for name, array in fed.items()
        if name in needed
    )
    made.output.extend(outputs)
    made.initializer.extend(tensor for tensor in source.graph.initializer if tensor.name in needed)
    made.sparse_initializer.extend(source.graph.sparse_initializer)
    return model
