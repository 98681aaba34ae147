"""What to give the converter so that it leaves the culprit in float32, as Python that can be pasted."""

from collections.abc import Iterable, Iterator, Mapping

from onnx import NodeProto

from opgold.accuracy.causes import Cause, Evidence, block_bits, is_halved
from opgold.accuracy.graph import Graph, Value, label
from opgold.accuracy.lineup import Layer
from opgold.golden.arithmetic import SELECTING

_NAME_NODES = "for node in model.graph.node: node.name = node.name or node.output[0]"


def cure(culprit: Layer, cause: Cause, seen: Mapping[Layer, Evidence], original: Graph, *, halves: bool) -> str:
    """Remarks are comments. `halves`: the runtime computes in float16, whatever the model says."""
    if cause in (Cause.WEIGHTS, Cause.UNKNOWN):
        advice = "Convert it again from this original." if cause == Cause.WEIGHTS else "Run `opgold check` on it."
        return f"# No option of a converter mends this. {advice}"
    if cause in (Cause.OVERFLOW, Cause.UNDERFLOW, Cause.ROUNDING):
        if halves and not is_halved(culprit):
            return f"# The runtime chose float16. Have it run {culprit.name!r} in float32, or rescale that layer."
        # A value that float16 cannot hold must stay in float32 until some layer has brought it back into range.
        layers = [each for each in seen if seen[each].overflows and not each.is_masked] * (cause == Cause.OVERFLOW)
        nodes = [node for layer in (culprit, *layers) for node in layer.nodes]
        nodes += _readers(culprit.original, original) if cause == Cause.UNDERFLOW else ()
        return _call("model = float16.convert_float_to_float16(model, node_block_list={})", nodes, original)
    if any(node.op_type.startswith("DynamicQuantize") for node in culprit.shipped_nodes):
        return _call("quantize_dynamic(model, 'cured.onnx', nodes_to_exclude={})", culprit.nodes, original)
    if block_bits(culprit):
        return _call("quantiser = MatMulNBitsQuantizer(model, nodes_to_exclude={})", culprit.nodes, original)
    # A tensor is quantised for as long as any node that reads it is.
    spoilt = [culprit.original, *(ours for ours, _ in culprit.inputs if ours.maker is None)]
    nodes = [*culprit.nodes, *(node for value in spoilt for node in _readers(value, original))]
    call = _call("quantize_static(model, 'cured.onnx', reader, nodes_to_exclude={})", nodes, original)
    hint = "# Calibrate on samples like these, or else:\n" if cause == Cause.CLIPPED else ""
    return hint + call


def _readers(value: Value, graph: Graph) -> Iterator[NodeProto]:
    """Those that read it, also after it has only been moved about."""
    for node in value.readers:
        if node.op_type != "Shape":
            yield node
        if node.op_type in SELECTING:
            for name in filter(None, node.output):
                yield from _readers(graph.values[name], graph)


def _call(template: str, nodes: Iterable[NodeProto], original: Graph) -> str:
    chosen = {label(node): node for node in nodes}
    call = template.format([name for name in map(label, original.nodes) if name in chosen])
    return call if all(node.name for node in chosen.values()) else f"{_NAME_NODES}\n{call}"
