"""TFLite and Circle files, as the host reads and writes them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from opgold.errors import BadInput
from opgold.formats import Format
from opgold.formats.impostors import BAD_DOWNLOADS, OTHER_MODELS
from opgold.formats.lite.file import BadModelFile, LiteFile
from opgold.formats.ports import Port
from opgold.worker.job import Artifact, Tensors


class LiteFormat(Format):
    reference_runtime = "litert:reference"
    lowers_from = ("onnx",)
    impostors = (*BAD_DOWNLOADS, *OTHER_MODELS)

    def __init__(self, name: str, usual_runtime: str) -> None:
        self.name, self.suffixes, self.usual_runtime = name, (f".{name}",), usual_runtime

    def ports(self, model: Artifact) -> tuple[list[Port], list[Port]]:
        try:
            signature = LiteFile(model).signature()
        except BadModelFile as error:
            raise BadInput(str(error)) from error
        inputs, outputs = (
            [Port(end["name"], _dtype(end["dtype"]), tuple(end["shape"])) for end in signature[side]]
            for side in ("inputs", "outputs")
        )
        return inputs, outputs

    def steps(self, model: Artifact) -> dict[str, float]:
        try:
            return {end["name"]: end["step"] for end in LiteFile(model).signature()["outputs"] if end["step"]}
        except BadModelFile:  # a suite may damage a file on purpose
            return {}

    def lower(self, model: Artifact, inputs: Tensors, options: Mapping[str, Any]) -> Artifact:
        from opgold.formats.lite import from_onnx

        return from_onnx.convert(model, inputs, self.name)


def _dtype(name: str) -> np.dtype[Any] | None:
    try:
        return np.dtype(name.replace("string", "O"))
    except TypeError:  # a resource or a variant
        return None


TFLITE = LiteFormat("tflite", "litert")
CIRCLE = LiteFormat("circle", "onert")
