"""The graph that a provider is offered: after the basic optimisations, with ONNX Runtime's own types and shapes.

The release in use makes it, by loading the model on the CPU and saving it.
"""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any

import onnx
from onnx import TensorProto, helper

from opgold.errors import OpgoldError
from opgold.runtimes.onnxruntime.prediction import casts
from opgold.runtimes.onnxruntime.prediction.graph import Node, read_graph
from opgold.spec import Ask
from opgold.worker.job import Artifact


def offered_graph(artifact: Artifact, options: Mapping[str, Any], ask: Ask, *, optimised: bool) -> list[Node]:
    with tempfile.TemporaryDirectory(prefix="opgold-") as scratch:
        folder = Path(scratch)

        def saved(source: Path, optimise: bool) -> onnx.ModelProto:
            target = folder / "saved.onnx"
            ask("save_graph", source=str(source), target=str(target), optimise=optimise, options=dict(options))
            return onnx.load(target, load_external_data=False)

        original = onnx.load_model_from_string(artifact.read())
        own_casts = casts.with_float16(original)
        while True:  # a cast that turns out to be of a constant needs no shield, and must be folded
            if own_casts or not artifact.path:
                model = saved(_written(casts.shielded(original, own_casts), artifact, folder / "source"), optimised)
            else:
                model = saved(Path(artifact.path), optimised)
            if not (constant := casts.restore(model.graph)):
                break
            own_casts = {name: to for name, to in own_casts.items() if name not in constant}

        onnx.save(_showing_every_value(model), folder / "open.onnx")
        # A pass that rewrites a weight gives it a new name, and holds it in memory.
        external = {each.name for each in original.graph.initializer if each.data_location == TensorProto.EXTERNAL}
        try:
            return read_graph(model, saved(folder / "open.onnx", False).graph, external)
        except OpgoldError as error:  # the runtime took the model itself, so this is nothing against it
            raise OpgoldError(f"opgold could not rebuild the graph that a provider is offered. {error}") from error


def _written(model: onnx.ModelProto, artifact: Artifact, folder: Path) -> Path:
    if not folder.exists():
        folder.mkdir()
        for sidecar in artifact.sidecars:
            (folder / sidecar).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(Path(str(artifact.path)).parent / sidecar, folder / sidecar)
    (path := folder / Path(artifact.path or "model.onnx").name).write_bytes(model.SerializeToString())
    return path


def _showing_every_value(model: onnx.ModelProto) -> onnx.ModelProto:
    """A saved model has the types of its outputs only. Weights that lie outside it are not needed for those."""
    shown = deepcopy(model)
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
