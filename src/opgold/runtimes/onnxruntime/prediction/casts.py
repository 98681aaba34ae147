"""Undoes what the CPU provider does to a float16 model, which comes only after an accelerator has chosen.

It casts to float32 around each node that it has no float16 kernel for, and then cancels casts in pairs, the model's
own among them. So each of those is first hidden in an If, through which types and shapes still flow.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from copy import deepcopy

import onnx
from onnx import TensorProto, helper

_CPU_CAST = re.compile(r"Inserted(?:PrecisionFree)?Cast_")
_SHIELD = "opgold_shield_"


def with_float16(model: onnx.ModelProto) -> dict[str, int]:
    """The casts to or from float16, but for those of constants: the name of each one's output, and its type."""
    graph = model.graph
    constants = {each.name for each in graph.initializer} - {each.name for each in graph.input}
    constants |= {node.output[0] for node in graph.node if node.op_type == "Constant"}
    casts = [node for node in graph.node if node.op_type in ("Cast", "CastLike") and node.input[0] not in constants]
    types = {each.data_type for each in graph.initializer} | {each.type.tensor_type.elem_type for each in graph.input}
    if not casts or TensorProto.FLOAT16 not in {*types, *map(_cast_to, casts)}:
        return {}
    known = onnx.shape_inference.infer_shapes(model).graph
    type_of = {each.name: each.type.tensor_type.elem_type for each in (*known.input, *known.value_info, *known.output)}
    sides = (
        (node.output[0], type_of.get(node.input[0]), _cast_to(node) or type_of.get(node.output[0])) for node in casts
    )
    return {
        name: to
        for name, source, to in sides
        if to and source != to and (not source or TensorProto.FLOAT16 in (source, to))
    }


def shielded(model: onnx.ModelProto, casts: Mapping[str, int]) -> onnx.ModelProto:
    if not casts:
        return model
    model = deepcopy(model)
    for node in model.graph.node:
        if node.output and (to := casts.get(node.output[0])):
            branches = {}
            for side in ("then_branch", "else_branch"):
                cast = helper.make_node("Cast", node.input[:1], [name := f"{_SHIELD}{side}_{node.output[0]}"], to=to)
                branches[side] = helper.make_graph([cast], side, [], [onnx.ValueInfoProto(name=name)])
            node.CopyFrom(helper.make_node("If", [_SHIELD], node.output, node.name, **branches))
    model.graph.input.append(helper.make_tensor_value_info(_SHIELD, TensorProto.BOOL, []))
    return model


def restore(graph: onnx.GraphProto) -> set[str]:
    """Returns the outputs of the shielded casts that have been folded, which cannot be restored."""
    _cast_constants_again(graph)
    for node in graph.node:  # the float32 twin of a value is named after it, so dropping the prefix joins the two
        for names in (node.input, node.output):
            names[:] = [name[found.end() :] if (found := _CPU_CAST.match(name)) else name for name in names]
    folded = set()
    for index in reversed(range(len(graph.node))):
        node = graph.node[index]
        if node.op_type == "Cast" and node.input == node.output:
            del graph.node[index]
        elif node.op_type == "If" and node.input[0] == _SHIELD:
            if inner := node.attribute[0].g.node:
                node.CopyFrom(helper.make_node("Cast", inner[0].input, node.output, node.name, to=_cast_to(inner[0])))
            else:
                folded.add(node.attribute[0].g.output[0].name.split("_branch_", 1)[1])
    return folded


def _cast_constants_again(graph: onnx.GraphProto) -> None:
    """A CastLike becomes a Cast too late to be folded, and cannot be shielded. The CPU provider cancels it."""
    floats = {each.name for each in graph.initializer if each.data_type == TensorProto.FLOAT}
    casts = {}
    for node in graph.node:
        if floats.isdisjoint(node.input) or not onnx.defs.has(node.op_type, node.domain):
            continue
        schema = onnx.defs.get_schema(node.op_type, node.domain)
        inputs, outputs = _type_names(node.input, schema.inputs), _type_names(node.output, schema.outputs)
        widened = {kind for name, kind in inputs + outputs if _CPU_CAST.match(name)}
        for index, (name, kind) in enumerate(inputs):
            if name in floats and kind in widened and not _CPU_CAST.match(name):
                node.input[index] = half = f"{name}_float16"
                casts[name] = helper.make_node("Cast", [name], [half], to=TensorProto.FLOAT16)
    for cast in casts.values():
        graph.node.insert(0, cast)


def _type_names(names: Sequence[str], formal: Sequence[onnx.defs.OpSchema.FormalParameter]) -> list[tuple[str, str]]:
    """Each with its type in the schema, such as T. The last parameter may stand for many."""
    return [(name, formal[min(index, len(formal) - 1)].type_str) for index, name in enumerate(names)]


def _cast_to(node: onnx.NodeProto) -> int:
    return next((each.i for each in node.attribute if each.name == "to"), TensorProto.UNDEFINED)
