"""What `opgold place` knows of each provider: which options are its own, and what may make it take more."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from onnx import TensorProto

from opgold.runtimes.onnxruntime.prediction.graph import Node
from opgold.runtimes.onnxruntime.qnn.chips import CHIPS
from opgold.runtimes.onnxruntime.settings import provider_options

COREML_OPTIONS = (
    *("ModelFormat", "MLComputeUnits", "RequireStaticInputShapes", "EnableOnSubgraphs", "SpecializationStrategy"),
    *("ProfileComputePlan", "AllowLowPrecisionAccumulationOnGPU", "ModelCacheDirectory"),
)


def own_options(variant: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """One command line serves several providers, and each would refuse another's options."""
    given = {} if variant == "nnapi" else provider_options(options)
    own = {key: value for key, value in given.items() if (key in COREML_OPTIONS) == (variant == "coreml")}
    others = ("provider_options",) if variant == "nnapi" else ("provider_options", "nnapi_flags")
    return {key: value for key, value in options.items() if key not in others} | (
        {"provider_options": own} if own else {}
    )


def option_to_try(variant: str, options: Mapping[str, Any]) -> tuple[str, str, str] | None:
    """What to call it, and the provider option with its value."""
    if variant == "coreml" and provider_options(options).get("ModelFormat") != "MLProgram":
        return "use MLProgram", "ModelFormat", "MLProgram"
    return None


def other_model(variant: str, device: str, left: Sequence[Node]) -> str | None:
    """A cure for these nodes that takes another file, and so cannot be tried here."""
    computing = [node for node in left if node.operator not in ("QuantizeLinear", "DequantizeLinear") and node.given]
    quantised = [node for node in computing if node.x.producer and node.x.producer.operator == "DequantizeLinear"]
    plain = {node.x.type for node in computing if node not in quantised}
    integers = {node.x.producer.x.type for node in quantised if node.x.producer}
    integers |= {node.x.type for node in computing if node.operator.startswith("QLinear")}
    if device in CHIPS and not CHIPS[device].float16 and plain & {TensorProto.FLOAT, TensorProto.FLOAT16}:
        return "quantise it, as QDQ with uint8 or uint16 activations: this chip takes no floats"
    if variant == "nnapi" and TensorProto.FLOAT16 in plain:
        return "use the float32 model, with the flag USE_FP16 for speed"
    if variant == "nnapi" and integers - {TensorProto.UINT8}:
        return "quantise its activations to uint8"
    if variant == "coreml" and integers:
        return "use the float model: this provider takes no quantised operator"
    return None
