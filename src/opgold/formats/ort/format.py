""".ort files, as the host opens them. Only ONNX Runtime runs one, so its golden is stored or is the original's."""

from opgold.formats import Format, Layers, Listing, Operation
from opgold.formats.impostors import BAD_DOWNLOADS, MISNAMED, OTHER_MODELS
from opgold.formats.onnx.format import ports_of, precision_of
from opgold.formats.onnx.input_roles import InputRoles
from opgold.formats.onnx.operations import declared_types, operations_of
from opgold.formats.ort.graph import read_graph
from opgold.formats.ort.layers import layers_of
from opgold.formats.ports import Port, Roles
from opgold.worker.job import Artifact


class OrtFormat(Format):
    name = "ort"
    suffixes = (".ort",)
    usual_runtime = "onnxruntime"
    vocabulary = "onnx"
    impostors = (*BAD_DOWNLOADS, *OTHER_MODELS, MISNAMED["tflite"], MISNAMED["circle"])

    def ports(self, model: Artifact) -> tuple[list[Port], list[Port]]:
        return ports_of(read_graph(model))

    def precision(self, model: Artifact) -> str | None:
        return precision_of(read_graph(model))

    def layers(self, model: Artifact) -> Layers:
        return layers_of(read_graph(model))

    def roles(self, model: Artifact) -> Roles:
        return InputRoles(read_graph(model))

    def listing(self, model: Artifact) -> Listing:
        return Listing(tuple(dict.fromkeys(node.op_type for node in read_graph(model).node)))

    def operations(self, model: Artifact) -> set[Operation]:
        graph = read_graph(model)
        return set(operations_of(graph, declared_types(graph)))


ORT = OrtFormat()
