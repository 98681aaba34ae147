"""The model that is shown to a compiler: with the sizes that were asked for, and a name for every node."""

import shutil
import tempfile
from pathlib import Path

import onnx

from opgold.errors import BadInput
from opgold.formats.generated_inputs import Sizes
from opgold.formats.onnx.format import ports_of
from opgold.formats.onnx.graphs import read_onnx
from opgold.formats.ports import Port
from opgold.worker.job import Artifact

_TRIAL_SIZE = 64  # long enough for a sequence, and most vision networks can halve it five times


def with_sizes(label: str, model: Artifact, sizes: Sizes, scratch: Path) -> Artifact:
    """Sizes that are not given stay dynamic, as they will be on the device."""
    if model.format != "onnx":
        raise BadInput(f"`opgold place` takes ONNX models, and {label} is {model.format}. Give the ONNX it came from.")
    proto = read_onnx(model, weights=False)
    graph = proto.graph
    _fix_sizes(label, graph, sizes)
    taken = {node.name for node in graph.node}
    for number, node in enumerate(graph.node):
        if not node.name:
            name = next(filter(None, node.output), node.op_type)
            node.name = f"{name}_{number}" if name in taken else name
    folder = Path(tempfile.mkdtemp(dir=scratch))
    for sidecar in model.sidecars:  # ONNX Runtime refuses links that lead out of the model's folder
        (folder / sidecar).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(Path(str(model.path)).parent / sidecar, folder / sidecar)
    (path := folder / Path(model.path or "model.onnx").name).write_bytes(proto.SerializeToString())
    return Artifact("onnx", path=str(path), sidecars=model.sidecars)


def trial_sizes(model: Artifact) -> Sizes:
    """A size for each axis of an input that is still dynamic: 1 for a batch. It shows what fixing them is worth."""
    dims: dict[str, int] = {}
    shapes = {}
    for port in _tensor_inputs(read_onnx(model, weights=False).graph):
        declared = port.shape or ()
        shape = tuple(_trial_size(size, axis, len(declared), dims) for axis, size in enumerate(declared))
        if "" in declared:
            shapes[port.name] = shape
    return Sizes(dims, shapes)


def _trial_size(size: int | str, axis: int, rank: int, dims: dict[str, int]) -> int:
    if isinstance(size, int):
        return size
    if "+" in size:  # as in "past_length + 1"
        terms = (term.strip() for term in size.split("+"))
        return sum(int(term) if term.isdecimal() else _trial_size(term, axis, rank, dims) for term in terms)
    is_batch = "batch" in size.lower() or (axis == 0 and rank > 1)
    guess = 1 if is_batch else 3 if "channel" in size.lower() else _TRIAL_SIZE
    return dims.setdefault(size, guess) if size else guess


def _tensor_inputs(graph: onnx.GraphProto) -> list[Port]:
    return [port for port in ports_of(graph)[0] if not port.containers]


def _fix_sizes(label: str, graph: onnx.GraphProto, sizes: Sizes) -> None:
    dims, inputs = dict(sizes.dims), {each.name: each.type.tensor_type for each in graph.input}
    for port in _tensor_inputs(graph):
        if (shape := sizes.shapes.get(port.name)) is None:
            continue
        if not port.fits(shape):
            raise BadInput(f"{label}: --shape {list(shape)} does not fit {port.name!r}, which is {port}.")
        for name, size in zip(port.shape or (), shape, strict=False):
            if isinstance(name, str) and name and dims.setdefault(name, size) != size:
                raise BadInput(
                    f"{label}: {name} is given both as {dims[name]} and as {size}. Leave out one of the two."
                )
        del inputs[port.name].shape.dim[:]
        inputs[port.name].shape.dim.extend(onnx.TensorShapeProto.Dimension(dim_value=size) for size in shape)
    for value in (*graph.input, *graph.value_info, *graph.output):
        for dim in value.type.tensor_type.shape.dim:
            terms = [term.strip() for term in dim.dim_param.split("+")]
            if dim.dim_param in dims:
                dim.dim_value = dims[dim.dim_param]
            elif len(terms) > 1 and all(term in dims or term.isdecimal() for term in terms):
                dim.dim_value = sum(dims[term] if term in dims else int(term) for term in terms)
