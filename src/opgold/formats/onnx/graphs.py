"""Making, reading and walking ONNX models."""

import os
from collections.abc import Iterator, Mapping
from functools import lru_cache
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

import onnx
from google.protobuf.message import DecodeError
from onnx import helper

from opgold.errors import BadInput
from opgold.files import explained
from opgold.formats.onnx.external_data import locate
from opgold.worker.job import Artifact

IR_WITH_FREE_INITIALIZERS = 4  # before it, every initializer also had to be an input
_SMALL = 1 << 20


def new_model(graph: onnx.GraphProto, opset: int, domains: Mapping[str, int] | None = None) -> onnx.ModelProto:
    """A model at the lowest IR version that its opset allows, since runtimes refuse a newer one."""
    opsets = [helper.make_opsetid(domain, version) for domain, version in {"": opset, **(domains or {})}.items()]
    try:
        ir_version = max(helper.find_min_ir_version_for(opsets[:1]), IR_WITH_FREE_INITIALIZERS)
    except ValueError:
        raise BadInput(f"onnx {onnx.__version__} has no opset {opset}. Choose one that it has, such as 17.") from None
    return helper.make_model(graph, opset_imports=opsets, ir_version=ir_version, producer_name="opgold")


def onnx_artifact(model: onnx.ModelProto) -> Artifact:
    return Artifact("onnx", model.SerializeToString())


def read_onnx(artifact: Artifact, *, weights: bool = True) -> onnx.ModelProto:
    """A fresh copy of the model. Without `weights`, external data stays on disk."""
    if artifact.path is None:
        return onnx.load_model_from_string(artifact.data)
    path = Path(artifact.path)
    try:
        with explained("read", path):
            model = onnx.load_model_from_string(path.read_bytes())
    except (DecodeError, ValueError) as error:
        if "depth" in str(error).lower():
            raise BadInput(f"{path} nests subgraphs deeper than protobuf can read, about 30. Flatten it.") from error
        raise BadInput(f"{path} is truncated or damaged, or is no ONNX model. Export or download it again.") from error
    if not model.graph.output:
        raise BadInput(f"{path} is truncated, or holds no ONNX graph with outputs. Export or download it again.")
    for tensor in external_tensors(model) if weights and artifact.sidecars else ():
        load_external(tensor, path)
    return model


def peek(artifact: Artifact) -> onnx.ModelProto:
    """The model without its external data, for reading only: the latest small ones are parsed once and shared."""
    size = os.path.getsize(artifact.path) if artifact.path and os.path.exists(artifact.path) else len(artifact.data)
    return _shared(artifact) if size < _SMALL else read_onnx(artifact, weights=False)


@lru_cache(maxsize=4)  # the schedule reads ahead of the test in hand
def _shared(artifact: Artifact) -> onnx.ModelProto:
    return read_onnx(artifact, weights=False)


def external_tensors(model: onnx.ModelProto) -> Iterator[onnx.TensorProto]:
    tensors = (tensor for graph in (model.graph, *model.functions) for tensor in all_tensors(graph))
    return (tensor for tensor in tensors if tensor.data_location == onnx.TensorProto.EXTERNAL)


def load_external(tensor: onnx.TensorProto, owner: Path) -> None:
    """onnx's own loader refuses the links that Hugging Face's cache is made of."""
    tensor.raw_data = locate(tensor, owner).read()
    tensor.ClearField("data_location")
    tensor.ClearField("external_data")


def subgraphs(node: onnx.NodeProto) -> Iterator[onnx.GraphProto]:
    for each in node.attribute:
        if each.HasField("g"):
            yield each.g
        yield from each.graphs


def attribute(node: onnx.NodeProto, name: str, default: Any = None) -> Any:
    """Its value. One that a damaged file gives another type than the default's counts as absent."""
    found = (each for each in node.attribute if each.name == name and not each.ref_attr_name)
    value = next(map(helper.get_attribute_value, found), default)
    return value if default is None or isinstance(value, type(default)) else default


def opsets(model: onnx.ModelProto) -> dict[str, int]:
    """The version of each domain. ONNX's own is under "", however the model spells it."""
    versions = {"" if each.domain == "ai.onnx" else each.domain: each.version for each in model.opset_import}
    return {"": onnx.defs.onnx_opset_version(), **versions}


def names_read(node: onnx.NodeProto) -> list[str]:
    """The node's inputs, and the values of enclosing graphs that its subgraphs read."""
    names = [name for name in node.input if name]
    for body in subgraphs(node):
        own = {each.name for each in (*body.input, *body.initializer)}
        own.update(name for inner in body.node for name in inner.output)
        used = [*(name for inner in body.node for name in names_read(inner)), *(each.name for each in body.output)]
        names += [name for name in used if name not in own]
    return list(dict.fromkeys(names))


def all_nodes(graph: onnx.GraphProto | onnx.FunctionProto) -> Iterator[onnx.NodeProto]:
    """Every node, those of subgraphs included."""
    for node in graph.node:
        yield node
        for subgraph in subgraphs(node):
            yield from all_nodes(subgraph)


def all_tensors(graph: onnx.GraphProto | onnx.FunctionProto) -> Iterator[onnx.TensorProto]:
    """Every initializer and tensor attribute, those of subgraphs included."""
    if isinstance(graph, onnx.GraphProto):
        yield from graph.initializer
        yield from (part for sparse in graph.sparse_initializer for part in (sparse.values, sparse.indices))
    for node in graph.node:
        yield from (each.t for each in node.attribute if each.HasField("t"))
        for subgraph in subgraphs(node):
            yield from all_tensors(subgraph)


def fed_inputs(graph: onnx.GraphProto) -> list[onnx.ValueInfoProto]:
    """The inputs that have no default value."""
    defaults = {tensor.name for tensor in graph.initializer}
    return [value for value in graph.input if value.name not in defaults]


def in_order(nodes: list[tuple[onnx.NodeProto, list[str]]]) -> list[tuple[onnx.NodeProto, list[str]]]:
    """ONNX asks for sorted nodes, but onnxruntime does not, so some optimisers leave them unsorted."""
    makers = {name: index for index, (node, _) in enumerate(nodes) for name in node.output}
    needs = {index: [makers[name] for name in names if name in makers] for index, (_, names) in enumerate(nodes)}
    if all(earlier < index for index, needed in needs.items() for earlier in needed):
        return nodes
    try:
        return [nodes[index] for index in TopologicalSorter(needs).static_order()]
    except CycleError:
        return nodes


def sorted_nodes(graph: onnx.GraphProto) -> list[onnx.NodeProto]:
    return [node for node, _ in in_order([(node, list(node.input)) for node in graph.node])]
