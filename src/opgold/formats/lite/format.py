"""TFLite and Circle files, as the host reads and writes them."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from opgold.errors import BadInput
from opgold.formats import Format, Layers, Operation
from opgold.formats.impostors import BAD_DOWNLOADS, MISNAMED, OTHER_MODELS
from opgold.formats.lite.file import TENSOR_TYPES, BadModelFile, LiteFile
from opgold.formats.lite.file import Port as LitePort
from opgold.formats.lite.layers import layers_of
from opgold.formats.ports import Port, Roles
from opgold.worker.job import Artifact, Tensors


class LiteFormat(Format):
    reference_runtime = "litert:reference"
    lowers_from = ("onnx",)
    real_converter = "For a real one, use --runtime onnx2tf, or --runtime onnx2tf+onert."
    impostors = (*BAD_DOWNLOADS, *OTHER_MODELS, MISNAMED["ort"])
    channels_last = True
    has_signatures = True
    vocabulary = "tflite"

    def __init__(self, name: str, usual_runtime: str) -> None:
        self.name, self.suffixes, self.usual_runtime = name, (f".{name}",), usual_runtime

    def ports(self, model: Artifact) -> tuple[list[Port], list[Port]]:
        file = _read(model)
        return [_port(end) for end in file.inputs], [_port(end) for end in file.outputs]

    def signatures(self, model: Artifact) -> list[str]:
        subgraphs = _read(model).subgraphs
        return sorted(subgraphs, key=subgraphs.__getitem__)

    def precision(self, model: Artifact) -> str | None:
        if self.layers(model).in_eight_bits:
            return "dynamic int8"
        half = TENSOR_TYPES.index("float16")
        return "float16" if any(each.scalar(1, "b") == half for each in _read(model).graph.tables(0)) else None

    def roles(self, model: Artifact) -> Roles:
        return _StoredSizes(_read(model))

    def steps(self, model: Artifact) -> dict[str, float]:
        try:
            return {end["name"]: end["step"] for end in LiteFile(model).signature()["outputs"] if end["step"]}
        except BadModelFile:  # a suite may damage a file on purpose
            return {}

    def layers(self, model: Artifact) -> Layers:
        try:
            return layers_of(LiteFile(model))
        except (BadModelFile, IndexError):
            return Layers()

    def operations(self, model: Artifact) -> Iterator[Operation]:
        """Operators go by their codes."""
        file = _read(model)
        types = dict(enumerate(TENSOR_TYPES))
        tensors = {index: types.get(each.scalar(1, "b")) for index, each in enumerate(file.graph.tables(0))}
        makers: dict[int, int] = {}
        for operator in file.graph.tables(3):
            code, inputs, results = file.codes[operator.scalar(0, "I")], *(operator.numbers(n, "i") for n in (1, 2))
            ends = filter(None, map(tensors.get, (*inputs[:1], *results[:1])))
            feeders = (f"after {makers[each]}" for each in inputs if each in makers)
            yield Operation(str(code), frozenset(ends), traits=frozenset(feeders))
            makers |= dict.fromkeys(results, code)

    def lower(self, model: Artifact, inputs: Tensors, options: Mapping[str, Any]) -> Artifact:
        from opgold.formats.lite import from_onnx

        return from_onnx.convert(model, inputs, self.name)


class _StoredSizes(Roles):
    def __init__(self, file: LiteFile) -> None:
        self._shapes = {end.name: end.shape for end in file.inputs}

    def forced_size(self, name: str, axis: int, rank: int) -> int | None:
        """A dynamic axis starts at its stored size. Past the batch, a 1 is only the converter's placeholder."""
        size = self._shapes[name][axis]
        return size if axis == 0 or size > 1 else None


def _read(model: Artifact) -> LiteFile:
    try:
        return LiteFile(model)
    except BadModelFile as error:
        raise BadInput(str(error)) from error


def _port(end: LitePort) -> Port:
    shape = tuple("" if axis in end.free_axes else size for axis, size in enumerate(end.shape))
    return Port(end.name, _dtype(end.dtype), shape, quantisation=end.quantisation, alias=end.alias)


def _dtype(name: str) -> np.dtype[Any] | None:
    try:
        return np.dtype(name.replace("string", "O"))
    except TypeError:  # a resource or a variant
        return None


TFLITE = LiteFormat("tflite", "litert")
CIRCLE = LiteFormat("circle", "onert")
