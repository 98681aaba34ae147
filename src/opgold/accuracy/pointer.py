"""Tells `compare` when its question is one for `accuracy`, and `accuracy` when its models are swapped."""

import shlex

from opgold.formats import find_format
from opgold.formats.onnx.graphs import all_nodes, peek
from opgold.worker.job import Artifact

_ON_INTEGERS = ("Quantize", "Dequantize", "QLinear", "QGemm", "Integer", "NBits")


def pointer(original: Artifact, shipped: Artifact, paths: tuple[str, str]) -> str | None:
    """Advice, if the second is quantised or halved and the first is not."""
    if not (ways := _narrowed(shipped) - _narrowed(original)):
        return None
    command = shlex.join(["opgold", "accuracy", *paths, "--inputs", "SAMPLES"])
    return f"{paths[1]} is {min(ways)}, so it is bound to differ. To learn whether that hurt, and where, run: {command}"


def swapped(original: Artifact, shipped: Artifact) -> str | None:
    """A warning, if it is the other way round."""
    if not (ways := _narrowed(original)) or _narrowed(shipped):
        return None
    return f"Warning: the original is {min(ways)}, and the shipped model does not seem to be. The original comes first."


def _narrowed(model: Artifact) -> set[str]:
    model_format = find_format(model.format)
    if model_format.oracle_reads:
        quantised = any(word in node.op_type for node in all_nodes(peek(model).graph) for word in _ON_INTEGERS)
    else:
        quantised = any(port.quantisation for side in model_format.ports(model) or () for port in side)
    halved = model_format.precision(model) == "float16"
    return {way for way, applies in (("quantised", quantised), ("in float16", halved)) if applies}
