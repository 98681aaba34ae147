"""Holds hand-written nodes to ONNX's operator schemas, so that a typing mistake is not recorded as a refusal."""

from collections.abc import Iterator
from difflib import get_close_matches

import onnx
from onnx import AttributeProto, defs

from opgold.errors import BadInput, unknown_name
from opgold.formats.onnx.graphs import subgraphs

# ONNX Runtime had these in the default domain before ONNX did, and exporters relied on that.
_EARLY = ("LayerNormalization", "MeanVarianceNormalization", "ThresholdedRelu")
_ANY_ATTRIBUTE = ("LayerNormalization",)  # its schema allows those that it does not list
_EXAMPLES = {"FLOAT": "1.0", "INT": "1", "STRING": '"text"', "FLOATS": "[1.0]", "INTS": "[1]", "STRINGS": '["text"]'}


def check_nodes(graph: onnx.GraphProto, opset: int, *, spelling_only: bool = False) -> None:
    """`spelling_only` is for a model that may be invalid on purpose."""
    for node in graph.node:
        for subgraph in subgraphs(node):
            check_nodes(subgraph, opset, spelling_only=spelling_only)
        if node.domain or not defs.has(node.op_type):
            continue
        if not defs.has(node.op_type, opset):
            if spelling_only or node.op_type in _EARLY:
                continue
            first = min(each.since_version for each in defs.get_all_schemas_with_history() if each.name == node.op_type)
            raise BadInput(f"Opset {opset} has no {node.op_type}. Give Onnx(...) opset={first} or later.")
        schema = defs.get_schema(node.op_type, opset)
        for fault in _faults(node, schema, spelling_only):
            raise BadInput(
                f"{node.op_type} in opset {opset}: {fault} A model that is meant to be invalid expects a Refusal."
            )


def _faults(node: onnx.NodeProto, schema: defs.OpSchema, spelling_only: bool) -> Iterator[str]:
    declared, given = schema.attributes, {each.name: each for each in node.attribute if not each.name.startswith("__")}
    closed = not spelling_only and node.op_type not in _ANY_ATTRIBUTE
    for name in sorted(given.keys() - declared.keys()):
        if closed or get_close_matches(name.lower(), declared, cutoff=0.75):
            yield str(unknown_name("attribute", name, declared))
    if spelling_only:
        return
    for name, attribute in declared.items():
        wanted = str(attribute.type).rpartition(".")[2]
        example = f", as in <{name}={_EXAMPLES[wanted]}>" if wanted in _EXAMPLES else ""
        if name not in given and attribute.required:
            yield f"It needs the attribute {name!r}. Add it{example}."
        if name in given and (written := AttributeProto.AttributeType.Name(given[name].type)) != wanted:
            yield f"The attribute {name!r} is written as {written}. Write it as {wanted}{example}."
    for side, count, least, most, formal in (
        ("inputs", len(node.input), schema.min_input, schema.max_input, schema.inputs),
        ("outputs", len(node.output), schema.min_output, schema.max_output, schema.outputs),
    ):
        if not least <= count <= most:
            limit = f"at least {least}" if count < least else f"at most {most}"
            yield f"It has {count} {side}, but takes {limit} ({', '.join(each.name for each in formal)})."
