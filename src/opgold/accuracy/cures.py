"""What to give the converter so that the culprit does no more harm, as Python that can be pasted."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from statistics import mode

import numpy as np
from onnx import NodeProto

from opgold.accuracy.causes import Cause, Evidence, Kernels, is_dynamic, is_halved
from opgold.accuracy.graph import Blocks, Graph, Value, label
from opgold.accuracy.lineup import Layer
from opgold.golden.arithmetic import SELECTING, SEVEN_BITS
from opgold.golden.compare import Array

_NAME_NODES = "for node in model.graph.node: node.name = node.name or node.output[0]"
_NO_SMALLER = "# This keeps every layer that has weights in float32, so expect no gain from it."
_QUANT_TYPES = {name.lower(): f"QuantType.Q{name}" for name in ("UInt8", "Int16", "UInt16", "Int4", "UInt4")}
_OF_FLOAT16 = (Cause.OVERFLOW, Cause.UNDERFLOW, Cause.ROUNDING)
# What ONNX Runtime quantises unless it is told not to: the first if they have weights, the others only statically.
_WITH_WEIGHTS = {"Conv", "Gemm", "MatMul", "Gather"}
_STATIC = {*_WITH_WEIGHTS, "Add", "Mul", "Sigmoid", "Softmax"}


@dataclass(frozen=True)
class Cures:
    """Each makes the shipped model again, as far as that shows how it was made, with some more layers in float32."""

    path: str  # of the original
    original: Graph
    shipped: Graph
    seen: Mapping[Layer, Evidence]
    kernels: Kernels

    def of(self, layers: Sequence[Layer], cause: Cause) -> str:
        """The culprit comes first, and the cause is its own. Remarks are comments."""
        culprit = layers[0]
        if cause in (Cause.WEIGHTS, Cause.UNKNOWN) or not (cause in _OF_FLOAT16 or self._is_quantised):
            advice = "Run `opgold check` on it." if cause == Cause.UNKNOWN else "Convert it again from this original."
            return f"# No option of a converter mends this. {advice}"
        if self.kernels.halve and not is_halved(culprit) and cause in _OF_FLOAT16:
            return f"# The runtime chose float16. Have it run {culprit.name!r} in float32, or rescale that layer."
        if cause == Cause.SATURATED:
            call = self._quantise([], reduce_range="True")
            return f"# ARM cores, and x86 with VNNI, do not saturate. For this one:\n{call}"
        remarks = [f"# {len(layers)} of the {len(self.seen)} layers miss the limit alone."] * (len(layers) > 1)
        if cause in _OF_FLOAT16:
            return "\n".join([*remarks, self._halve(layers, cause)])
        if culprit.blocks:
            return "\n".join([*remarks, self._in_blocks(layers, culprit.blocks)])
        remarks += ["# Calibrate on samples like these, or else:"] * (cause == Cause.CLIPPED)
        return "\n".join([*remarks, self._quantise(layers)])

    @property
    def _is_quantised(self) -> bool:
        in_blocks = any(each.blocks for each in self.seen)
        return in_blocks or bool(self.shipped.quantisers) or is_dynamic(self.shipped.nodes)

    def _halve(self, layers: Sequence[Layer], cause: Cause) -> str:
        # A value that float16 cannot hold must stay in float32 until some layer has brought it back into range.
        large = [each for each, seen in self.seen.items() if seen.overflows and not each.is_masked]
        kept = [each for each in self.seen if each.shipped.dtype == np.float32]
        nodes = _nodes([*layers, *kept, *(large if cause == Cause.OVERFLOW else ())])
        nodes += _readers(layers[0].original, self.original) if cause == Cause.UNDERFLOW else ()
        ends = any(each.maker is None and each.dtype == np.float32 for each in self.shipped.values.values())
        options = f"{'keep_io_types=True, ' * ends}node_block_list={self._names(nodes)}"
        call = f"onnx.save(float16.convert_float_to_float16(model, {options}), 'cured.onnx')"
        return self._script("from onnxconverter_common import float16", nodes, call)

    def _in_blocks(self, layers: Sequence[Layer], blocks: Blocks) -> str:
        kept = [node for node in _nodes(each for each in self.seen if not each.blocks) if node.op_type == "MatMul"]
        nodes, options = [*_nodes(layers), *filter(self.original.weights, kept)], asdict(blocks)
        options["quant_format"] = options.pop("as_qdq") and "QuantFormat.QDQ"
        options["nodes_to_exclude"] = self._names(nodes)
        listed = ", ".join(f"{name}={value}" for name, value in options.items() if value)
        imported = "MatMulNBitsQuantizer" + ", QuantFormat" * blocks.as_qdq
        return self._script(
            f"from onnxruntime.quantization.matmul_nbits_quantizer import {imported}",
            nodes,
            f"quantiser = MatMulNBitsQuantizer(model, {listed})",
            "quantiser.process()",
            "quantiser.model.save_model_to_file('cured.onnx')",
        )

    def _quantise(self, layers: Sequence[Layer], **more: str) -> str:
        dynamic, nodes = is_dynamic(self.shipped.nodes), _nodes(layers)
        for layer in () if dynamic else layers:  # a tensor is quantised for as long as any node that reads it is
            spoilt = [layer.original, *(ours for ours, _ in layer.inputs if ours.maker is None)]
            nodes += [node for value in spoilt for node in _readers(value, self.original)]
        types, kept = self._left_in_float(dynamic)
        nodes += kept
        options, names = _quantiser_options(self.shipped) | more, self._names(nodes)
        function, arguments = "quantize_static", "model, 'cured.onnx', reader"
        if dynamic:
            function, arguments = "quantize_dynamic", "model, 'cured.onnx'"
            options = {name: each for name, each in options.items() if name not in ("quant_format", "activation_type")}
            # It first turns each Gemm into a MatMul, under another name.
            names += [f"{name}_MatMul" for name in self._names(node for node in nodes if node.op_type == "Gemm")]
            types = {"MatMul" if each == "Gemm" else each for each in types}
        lists = {"op_types_to_quantize": sorted(types), "nodes_to_exclude": names}
        arguments += "".join(f", {name}={value}" for name, value in (options | lists).items() if value)
        used = [name for name in ("QuantFormat", "QuantType") if any(name in each for each in options.values())]
        remark = ["# reader is your CalibrationDataReader, from its start."] * (not dynamic)
        imports = f"from onnxruntime.quantization import {', '.join([*used, function])}"
        return self._script(imports, nodes, *remark, f"{function}({arguments})")

    def _left_in_float(self, dynamic: bool) -> tuple[set[str], list[NodeProto]]:
        """The only types that were quantised, if the quantiser would take others too, and their nodes that were not."""

        def is_quantised(layer: Layer) -> bool:
            weights = [each for node in layer.shipped_nodes for each in self.shipped.weights(node) if each[0].ndim > 1]
            if dynamic:
                return is_dynamic(layer.shipped_nodes) or any(held for _, held in weights)
            values = (layer.shipped, *(theirs for _, theirs in layer.inputs))
            return all(each.quantiser for each in values) and all(held for _, held in weights)

        def is_usual(node: NodeProto) -> bool:
            if dynamic:
                return node.op_type in _WITH_WEIGHTS and bool(self.original.weights(node))
            return node.op_type in _STATIC

        quantised = _nodes(filter(is_quantised, self.seen))
        types = {node.op_type for node in quantised if is_usual(node) or not dynamic}
        left = [node for node in _nodes(each for each in self.seen if not is_quantised(each)) if is_usual(node)]
        if not types or types.issuperset(node.op_type for node in left):
            return set(), left if types else []
        return types, [node for node in left if node.op_type in types]

    def _names(self, nodes: Iterable[NodeProto]) -> list[str]:
        chosen = {*map(label, nodes)}
        return [name for name in map(label, self.original.nodes) if name in chosen]

    def _shrinks_nothing(self, kept: Iterable[NodeProto]) -> bool:
        graph = self.original
        weighted = {label(node) for node in graph.nodes if any(each.ndim > 1 for each, _ in graph.weights(node))}
        return bool(weighted) and weighted.issubset(map(label, kept))

    def _script(self, imports: str, kept: Sequence[NodeProto], *lines: str) -> str:
        warning = [_NO_SMALLER] if self._shrinks_nothing(kept) else []
        naming = [] if all(node.name for node in kept) else [_NAME_NODES]
        return "\n".join([*warning, "import onnx", imports, f"model = onnx.load({self.path!r})", *naming, *lines])


def _nodes(layers: Iterable[Layer]) -> list[NodeProto]:
    return [node for layer in layers for node in layer.nodes]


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
