"""How coarse an .ort file's arithmetic is."""

from collections.abc import Callable

import onnx

from opgold.formats import Layers
from opgold.formats.onnx.graphs import all_nodes, attribute, names_read

_PRODUCTS = ("Conv", "MatMul", "Gemm", "Attention", "LSTM", "GRU")  # fused and quantised ones have these in their names


def layers_of(graph: onnx.GraphProto) -> Layers:
    halves = {each.name for each in graph.value_info if each.type.tensor_type.elem_type == onnx.TensorProto.FLOAT16}
    return Layers(
        sum(any(kind in node.op_type for kind in _PRODUCTS) for node in all_nodes(graph)),
        _outputs_fed(graph, _quantises_as_it_goes),
        _outputs_fed(graph, lambda node: not halves.isdisjoint(node.output)),
    )


def _quantises_as_it_goes(node: onnx.NodeProto) -> bool:
    if node.op_type == "MatMulNBits":
        return bool(attribute(node, "accuracy_level", 0) == 4)
    return node.op_type.startswith("DynamicQuantize")


def _outputs_fed(graph: onnx.GraphProto, by: Callable[[onnx.NodeProto], bool]) -> set[str]:
    """The file keeps its nodes in no order: what a fusion made comes last."""
    fed = {name for node in graph.node if any(map(by, all_nodes(onnx.GraphProto(node=[node])))) for name in node.output}
    passing = [(set(names_read(node)), node.output) for node in graph.node if node.op_type not in ("Shape", "Size")]
    while more := {name for read, results in passing if not read.isdisjoint(fed) for name in results} - fed:
        fed |= more
    return fed.intersection(output.name for output in graph.output)
