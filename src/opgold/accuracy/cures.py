"""What to give the converter so that the culprit does no more harm, as Python that can be pasted."""

from collections.abc import Iterable, Iterator, Mapping
from statistics import mode

import numpy as np
from onnx import NodeProto

from opgold.accuracy.causes import SEVEN_BITS, Cause, Evidence, Kernels, block_bits, is_dynamic, is_halved
from opgold.accuracy.graph import Graph, Value, label
from opgold.accuracy.lineup import Layer
from opgold.golden.arithmetic import SELECTING
from opgold.golden.compare import Array

_NAME_NODES = "for node in model.graph.node: node.name = node.name or node.output[0]"
_QUANT_TYPES = {name.lower(): f"QuantType.Q{name}" for name in ("UInt8", "Int16", "UInt16", "Int4", "UInt4")}


def cure(
    culprit: Layer, cause: Cause, seen: Mapping[Layer, Evidence], original: Graph, shipped: Graph, kernels: Kernels
) -> str:
    """Remarks are comments."""
    if cause in (Cause.WEIGHTS, Cause.UNKNOWN):
        advice = "Convert it again from this original." if cause == Cause.WEIGHTS else "Run `opgold check` on it."
        return f"# No option of a converter mends this. {advice}"
    if cause in (Cause.OVERFLOW, Cause.UNDERFLOW, Cause.ROUNDING):
        if kernels.halve and not is_halved(culprit):
            return f"# The runtime chose float16. Have it run {culprit.name!r} in float32, or rescale that layer."
        # A value that float16 cannot hold must stay in float32 until some layer has brought it back into range.
        layers = [each for each in seen if seen[each].overflows and not each.is_masked] * (cause == Cause.OVERFLOW)
        nodes = [node for layer in (culprit, *layers) for node in layer.nodes]
        nodes += _readers(culprit.original, original) if cause == Cause.UNDERFLOW else ()
        kept = ", keep_io_types=True" * any(
            each.maker is None and each.dtype == np.float32 for each in shipped.values.values()
        )
        return _call(f"model = float16.convert_float_to_float16(model{kept}, node_block_list={{}})", nodes, original)
    if block_bits(culprit):
        return _call("quantiser = MatMulNBitsQuantizer(model, nodes_to_exclude={})", culprit.nodes, original)
    if cause == Cause.SATURATED:
        call = _quantise(shipped, reduce_range="True")
        return f"# ARM cores, and x86 with VNNI, do not saturate. For this one:\n{call}"
    # A tensor is quantised statically for as long as any node that reads it is.
    spoilt = [culprit.original, *(ours for ours, _ in culprit.inputs if ours.maker is None)]
    readers = [] if is_dynamic(shipped.nodes) else [node for value in spoilt for node in _readers(value, original)]
    nodes = [*culprit.nodes, *readers]
    hint = "# Calibrate on samples like these, or else:\n" if cause == Cause.CLIPPED else ""
    return hint + _call(_quantise(shipped, nodes_to_exclude="{}"), nodes, original)


def _quantise(shipped: Graph, **more: str) -> str:
    """The call that made the model, with more options."""
    options = _quantiser_options(shipped) | more
    call = "quantize_static(model, 'cured.onnx', reader"
    if is_dynamic(shipped.nodes):
        call = "quantize_dynamic(model, 'cured.onnx'"
        options = {name: value for name, value in options.items() if name not in ("quant_format", "activation_type")}
    return call + "".join(f", {name}={value}" for name, value in options.items()) + ")"


def _quantiser_options(shipped: Graph) -> dict[str, str]:
    """Those that made the model, as far as it shows them and they are not the quantiser's defaults."""
    tables = {node.input[0] for node in shipped.nodes if node.op_type == "Gather"}  # held as activations are
    stored = ((shipped.constant(name), each) for name, each in shipped.quantisers.items() if name not in tables)
    weights = [(each, quantiser) for each, quantiser in stored if each is not None and each.ndim > 1 and each.size]
    signed = [each for each, _ in weights if each.dtype == np.int8]
    activations = [each.quantiser.zero for each in shipped.values.values() if each.quantiser]
    on_integers = any(node.op_type.startswith(("QLinear", "QGemm")) for node in shipped.nodes)
    narrow = signed and all(each.min() >= -SEVEN_BITS and each.max() <= SEVEN_BITS for each in signed)
    options = {
        "quant_format": on_integers and "QuantFormat.QOperator",
        "activation_type": _usual_type(activations),
        "weight_type": _usual_type([max((each for each, _ in weights), key=np.size)] if weights else []),
        "per_channel": any(quantiser.scale.size > 1 for _, quantiser in weights) and "True",
        "reduce_range": narrow and "True",
    }
    return {name: value for name, value in options.items() if isinstance(value, str)}


def _usual_type(arrays: list[Array]) -> str | None:
    return _QUANT_TYPES.get(mode(each.dtype.name for each in arrays)) if arrays else None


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
