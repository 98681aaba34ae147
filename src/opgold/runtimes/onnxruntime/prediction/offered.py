"""The graph that a provider is offered: after the basic optimisations, with ONNX Runtime's own types and shapes.

The release in use makes it, by loading the model on the CPU and saving it. What is saved also has the CPU's casts of
float16 to float32, which come after a provider has chosen, so they are taken out again.
"""

from __future__ import annotations

import re
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import onnx
from onnx import TensorProto, helper

from opgold.runtimes.onnxruntime.prediction.graph import Node, read_graph
from opgold.spec import Ask
from opgold.worker.job import Artifact

_CPU_CAST = re.compile(r"Inserted(?:PrecisionFree)?Cast_")
_SHIELD = "opgold_shield_"


def offered_graph(artifact: Artifact, options: Mapping[str, Any], ask: Ask) -> list[Node]:
    with tempfile.TemporaryDirectory(prefix="opgold-") as scratch:
        folder = Path(scratch)

        def saved(source: Path, name: str, optimise: bool) -> onnx.ModelProto:
            ask("save_graph", source=str(source), target=str(folder / name), optimise=optimise, options=dict(options))
            return onnx.load(folder / name, load_external_data=False)

        model = saved(_shielded(artifact, folder), "basic.onnx", True)
        _remove_cpu_casts(model.graph)
        _remove_shields(model.graph)
        onnx.save(_showing_every_value(model), folder / "open.onnx")
        return read_graph(model, saved(folder / "open.onnx", "typed.onnx", False).graph)


def _shielded(artifact: Artifact, folder: Path) -> Path:
    """The model's file, with each of its own float16 casts hidden in an If, or the CPU's would cancel them."""
    model = onnx.load_model_from_string(artifact.read())
    casts = _float16_casts(model)
    if artifact.path and not casts:
        return Path(artifact.path)
    for node in casts:
        branches = {}
        for side in ("then_branch", "else_branch"):
            cast = helper.make_node("Cast", node.input, [name := f"{_SHIELD}{side}_{node.output[0]}"])
            cast.attribute.extend(node.attribute)
            branches[side] = helper.make_graph([cast], side, [], [onnx.ValueInfoProto(name=name)])
        node.CopyFrom(helper.make_node("If", [_SHIELD], node.output, _SHIELD + node.name, **branches))  # type: ignore[arg-type]
    if casts:
        model.graph.input.append(helper.make_tensor_value_info(_SHIELD, TensorProto.BOOL, []))
    for sidecar in artifact.sidecars if artifact.path else ():
        (folder / "source" / sidecar).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(Path(str(artifact.path)).parent / sidecar, folder / "source" / sidecar)
    (folder / "source").mkdir(exist_ok=True)
    (path := folder / "source" / f"{_SHIELD}.onnx").write_bytes(model.SerializeToString())
    return path


def _float16_casts(model: onnx.ModelProto) -> list[onnx.NodeProto]:
    """Those to or from float16, but for casts of constants and sizes, which are left to be folded."""
    graph = model.graph
    varying = {each.name for each in graph.input} - {each.name for each in graph.initializer}
    casts = []
    for node in graph.node:
        if node.op_type not in ("Shape", "Size") and varying.intersection(node.input):
            varying.update(node.output)
            casts += [node] if node.op_type == "Cast" and node.domain in ("", "ai.onnx") else []
    types = {each.data_type for each in graph.initializer} | {each.type.tensor_type.elem_type for each in graph.input}
    if not casts or TensorProto.FLOAT16 not in {*types, *map(_cast_to, casts)}:
        return []
    known = onnx.shape_inference.infer_shapes(model).graph
    type_of = {each.name: each.type.tensor_type.elem_type for each in (*known.input, *known.value_info, *known.output)}
    sides = ((node, type_of.get(node.input[0]), _cast_to(node)) for node in casts)
    return [node for node, source, to in sides if source != to and (not source or TensorProto.FLOAT16 in (source, to))]


def _cast_to(node: onnx.NodeProto) -> int:
    return next((each.i for each in node.attribute if each.name == "to"), TensorProto.UNDEFINED)


def _remove_cpu_casts(graph: onnx.GraphProto) -> None:
    """The CPU names the float32 twin of a value after it, so dropping the prefix joins the two again."""
    for node in graph.node:
        for names in (node.input, node.output):
            names[:] = [name[found.end() :] if (found := _CPU_CAST.match(name)) else name for name in names]
    for index in reversed(range(len(graph.node))):
        if graph.node[index].op_type == "Cast" and graph.node[index].input == graph.node[index].output:
            del graph.node[index]


def _remove_shields(graph: onnx.GraphProto) -> None:
    for node in graph.node:
        if node.op_type == "If" and node.input[0] == _SHIELD:
            inner = node.attribute[0].g.node[0]
            cast = helper.make_node("Cast", inner.input, node.output, node.name[len(_SHIELD) :], to=_cast_to(inner))
            node.CopyFrom(cast)


def _showing_every_value(model: onnx.ModelProto) -> onnx.ModelProto:
    """A saved model has the types of its outputs only. Weights that lie outside it are not needed for those."""
    shown = onnx.ModelProto.FromString(model.SerializeToString())
    graph = shown.graph
    inputs, outputs = ({each.name for each in side} for side in (graph.input, graph.output))
    for index in reversed(range(len(graph.initializer))):
        if (tensor := graph.initializer[index]).data_location == TensorProto.EXTERNAL:
            if tensor.name not in inputs:
                graph.input.append(helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims))
            del graph.initializer[index]
    inner = (name for node in graph.node for name in node.output if name and name not in outputs)
    declared = {each.name: each for each in graph.value_info}
    graph.output.extend(declared.get(name, onnx.ValueInfoProto(name=name)) for name in inner)
    return shown
