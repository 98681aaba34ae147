"""Looks at what a converter made, since a tool may skip its work, or botch it, without a word."""

import re

import onnx

from opgold.formats.onnx.format import precision_of
from opgold.formats.onnx.graphs import all_nodes, all_tensors, fed_inputs, peek
from opgold.suite.failure import gist
from opgold.worker.job import Artifact, Tensors

_QUANTISED = re.compile(r"Quant|^Q[A-Z]|Integer|NBits|Bnb4|Q4")  # in an operator's name
_BYTES = (onnx.TensorProto.INT8, onnx.TensorProto.UINT8)


def lacks(precision: str | None, product: Artifact) -> bool:
    """Whether nothing in it has the precision that its converter was to lower it to."""
    if not precision or product.format != "onnx":
        return False
    graph = (model := peek(product)).graph
    bodies = graph, *model.functions
    stored = {tensor.data_type for body in bodies for tensor in all_tensors(body)}
    if precision == "float16":
        return not (precision_of(graph) or onnx.TensorProto.FLOAT16 in stored)
    operators = (node.op_type for body in bodies for node in all_nodes(body))
    return stored.isdisjoint(_BYTES) and not any(map(_QUANTISED.search, operators))


def is_unchanged(product: Artifact, original: Artifact) -> bool:
    if {product.format, original.format} != {"onnx"}:
        return False
    made, given = peek(product), peek(original)
    return all(getattr(made, part) == getattr(given, part) for part in ("opset_import", "functions")) and all(
        getattr(made.graph, part) == getattr(given.graph, part) for part in ("node", "initializer", "input", "output")
    )


def flaw(product: Artifact, original: Artifact, inputs: Tensors) -> str | None:
    """What would give any runtime the right to refuse it, unless the original had a flaw already."""
    if product.format != "onnx" or (original.format == "onnx" and _flaw(original, inputs)):
        return None
    return _flaw(product, inputs)


def _flaw(model: Artifact, inputs: Tensors) -> str | None:
    try:
        onnx.checker.check_model(model.path or model.data, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError, ValueError) as error:
        return f"is not valid ONNX ({gist(str(error)).rstrip('.')})"
    new = [value.name for value in fed_inputs(peek(model).graph) if value.name not in inputs]
    return f"takes {', '.join(new)}, which the original does not" if new else None
