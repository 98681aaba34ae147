"""What `opgold place` knows of each provider: which options are its own, and what may make it take more."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from onnx import TensorProto

from opgold.runtimes.onnxruntime.prediction.graph import Node
from opgold.runtimes.onnxruntime.prediction.rules import EXTERNAL
from opgold.runtimes.onnxruntime.qnn.chips import CHIPS
from opgold.runtimes.onnxruntime.settings import provider_options

Left = Sequence[Mapping[str, str]]  # the node, operator and reason of each that stays on the CPU

COREML_OPTIONS = (
    *("ModelFormat", "MLComputeUnits", "RequireStaticInputShapes", "EnableOnSubgraphs", "SpecializationStrategy"),
    *("ProfileComputePlan", "AllowLowPrecisionAccumulationOnGPU", "ModelCacheDirectory"),
)
_OFFLOAD = "offload_graph_io_quantization"


def own_options(variant: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """One command line serves several providers, and each would refuse another's options."""
    given = {} if variant == "nnapi" else provider_options(options)
    own = {key: value for key, value in given.items() if (key in COREML_OPTIONS) == (variant == "coreml")}
    others = ("provider_options",) if variant == "nnapi" else ("provider_options", "nnapi_flags")
    return {key: value for key, value in options.items() if key not in others} | (
        {"provider_options": own} if own else {}
    )


def option_to_try(variant: str, options: Mapping[str, Any], left: Left) -> tuple[str, str, str] | None:
    """What to call it, and the provider option with its value."""
    if variant == "coreml" and provider_options(options).get("ModelFormat") != "MLProgram":
        return "use MLProgram", "ModelFormat", "MLProgram"
    if variant == "webgpu" and "enableInt64" not in provider_options(options):
        return "let it take int64", "enableInt64", "1"
    has_edges = any(each["operator"] in ("QuantizeLinear", "DequantizeLinear") for each in left)
    if variant == "qnn" and has_edges and _OFFLOAD not in provider_options(options):
        return "quantise its inputs and outputs on the NPU", _OFFLOAD, "0"
    return None


def other_model(variant: str, device: str, left: Left, graph: Sequence[Node]) -> str | None:
    """A cure for the nodes that were left which takes another file, and so cannot be tried here."""
    reasons, names = " ".join(each["reason"] for each in left), {each["node"] for each in left}
    if device in CHIPS and not CHIPS[device].float16 and any(_is_float(node) for node in graph if node.name in names):
        return "quantise it, as QDQ with uint8 or uint16 activations: this chip takes no floats"
    if EXTERNAL in reasons:
        return "save it as one file, without external data"
    if variant in ("coreml", "nnapi") and "Input type: [10]" in reasons:
        return "use the float32 model"
    if variant == "nnapi" and re.search(r"type: \S+ \((int8|u?int16)\)", reasons):
        return "quantise its activations to uint8"
    if variant == "coreml" and any(re.search("QuantizeLinear|Dequantize|QLinear", each["operator"]) for each in left):
        return "use the float model: this provider takes no quantised operator"
    return None


def _is_float(node: Node) -> bool:
    """Whether it computes in floats, rather than standing between Dequantize and Quantize."""
    if not node.given or node.operator == "QuantizeLinear":
        return False
    dequantised = node.x.producer and node.x.producer.operator == "DequantizeLinear"
    return node.x.type in (TensorProto.FLOAT, TensorProto.FLOAT16) and not dequantised
