"""ONNX files, as the host opens them."""

from collections.abc import Iterator
from pathlib import Path

import onnx
from google.protobuf.message import EncodeError
from onnx import helper

from opgold.errors import BadInput
from opgold.formats import Format, Listing, Operation
from opgold.formats.impostors import BAD_DOWNLOADS, MISNAMED, OTHER_MODELS
from opgold.formats.limits import Limits
from opgold.formats.onnx.external_data import locate
from opgold.formats.onnx.fingerprint import of_model
from opgold.formats.onnx.frozen_noise import freeze_noise
from opgold.formats.onnx.graphs import all_nodes, attribute, external_tensors, onnx_artifact, peek, read_onnx
from opgold.formats.onnx.input_roles import InputRoles
from opgold.formats.onnx.limits import check_limits
from opgold.formats.onnx.operations import operations_of_model
from opgold.formats.onnx.writing import as_text, write_model
from opgold.formats.ports import Port, Roles
from opgold.worker.job import Artifact

_MOST_NODES_SHOWN = 40


class OnnxFormat(Format):
    name = "onnx"
    suffixes = (".onnx",)
    usual_runtime = "onnxruntime"
    oracle_reads = True
    vocabulary = "onnx"
    impostors = (*BAD_DOWNLOADS, *OTHER_MODELS, *MISNAMED.values())

    def open(self, path: Path, limits: Limits) -> Artifact:
        artifact = super().open(path, limits)
        model = peek(artifact)
        if not model.opset_import:  # it follows the graph, so a file that is cut there still parses
            raise BadInput(f"{path} names no opset, so it is truncated or incomplete. Export or download it again.")
        if not all(isinstance(name, str) for name in _names(model)):  # protobuf gives bytes for what is not UTF-8
            raise BadInput(f"{path} is damaged: a name in it is not text. Export or download it again.")
        check_limits(str(path), model, limits)
        artifact.sidecars.extend(sorted({locate(tensor, path).location for tensor in external_tensors(model)}))
        return artifact

    def ports(self, model: Artifact) -> tuple[list[Port], list[Port]]:
        return ports_of(peek(model).graph)

    def fingerprint(self, model: Artifact) -> str:
        return of_model(read_onnx(model) if model.sidecars else peek(model))

    def precision(self, model: Artifact) -> str | None:
        return precision_of(peek(model).graph)

    def roles(self, model: Artifact) -> Roles:
        return InputRoles(peek(model).graph)

    def freeze_random(self, model: Artifact, label: str) -> tuple[Artifact, int]:
        frozen = read_onnx(model, weights=False)
        if not (count := freeze_noise(frozen, label)):
            return model, 0
        if model.sidecars:  # the frozen model lives in memory, so it must hold its weights
            freeze_noise(frozen := read_onnx(model), label)
        try:
            return onnx_artifact(frozen), count
        except (EncodeError, ValueError) as error:
            raise BadInput(f"{label} is over 2 GB with its weights, too large for --freeze-random.") from error

    def save(self, model: Artifact, folder: Path) -> None:
        write_model(folder, read_onnx(model))

    def listing(self, model: Artifact) -> Listing:
        proto = read_onnx(model, weights=False)
        operators = tuple(dict.fromkeys(node.op_type for node in proto.graph.node))
        return Listing(operators, as_text(proto) if len(proto.graph.node) <= _MOST_NODES_SHOWN else None)

    def operations(self, model: Artifact) -> set[Operation]:
        return operations_of_model(peek(model))


ONNX = OnnxFormat()


def ports_of(graph: onnx.GraphProto) -> tuple[list[Port], list[Port]]:
    defaults = {tensor.name for tensor in graph.initializer}
    inputs = [_port(value, value.name in defaults) for value in graph.input]
    return sorted(inputs, key=lambda port: port.has_default), [_port(value, False) for value in graph.output]


def precision_of(graph: onnx.GraphProto) -> str | None:
    types = {tensor.data_type for tensor in graph.initializer}
    types |= {value.type.tensor_type.elem_type for value in (*graph.input, *graph.output, *graph.value_info)}
    types |= {attribute(node, "to", 0) for node in all_nodes(graph) if node.op_type == "Cast"}
    return "float16" if onnx.TensorProto.FLOAT16 in types else None


def _port(value: onnx.ValueInfoProto, has_default: bool) -> Port:
    kind, containers = value.type, []
    while (field := kind.WhichOneof("value")) in ("optional_type", "sequence_type", "map_type"):
        containers.append(str(field).removesuffix("_type"))
        kind = kind.map_type.value_type if field == "map_type" else getattr(kind, str(field)).elem_type
    tensor = kind.tensor_type
    known = tensor.elem_type in helper.get_all_tensor_dtypes()
    dtype = helper.tensor_dtype_to_np_dtype(tensor.elem_type) if known else None
    sizes = tuple(
        dim.dim_value if dim.HasField("dim_value") and dim.dim_value >= 0 else _symbol(dim.dim_param)
        for dim in tensor.shape.dim
    )
    return Port(value.name, dtype, sizes if tensor.HasField("shape") else None, tuple(containers), has_default)


def _symbol(name: str) -> str:
    """Exporters write these for "any size", with no claim that two such axes are equal."""
    return "" if name in ("?", "-1", "None", "*") else name


def _names(model: onnx.ModelProto) -> Iterator[object]:
    yield from (each.domain for each in model.opset_import)
    for value in (*model.graph.input, *model.graph.output):
        yield from (value.name, *(dim.dim_param for dim in value.type.tensor_type.shape.dim))
    for node in all_nodes(model.graph):
        yield from (node.op_type, node.domain, *node.input, *node.output)
