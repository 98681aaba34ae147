"""PyTorch's models, as the host knows them. Only their makers' own converters take them to other formats."""

import json
from dataclasses import replace
from pathlib import Path
from types import MappingProxyType

import numpy as np

from opgold.formats import Format, Listing
from opgold.formats.impostors import BAD_DOWNLOADS, MISNAMED
from opgold.formats.limits import Limits
from opgold.formats.ports import Port, Roles
from opgold.formats.torch.archive import Archive, read_archive
from opgold.worker.job import Artifact


class _TorchFormat(Format):
    usual_runtime = "torch.onnx"
    own_oracle = "opgold.golden.eager.backend:EagerBackend"
    converters = MappingProxyType(
        {"onnx": "torch.onnx", "mlpackage": "coremltools.torch", "tflite": "litert-torch", "circle": "tico"}
    )


class ModuleFormat(_TorchFormat):
    """The source of a function that makes a module, with its arguments, as JSON. It has no file of its own."""

    name = "torch"

    def ports(self, model: Artifact) -> tuple[list[Port], list[Port]]:
        """Only a run tells the outputs."""
        return [Port(name, np.dtype(dtype), None) for name, dtype in model.meta["dtypes"].items()], []

    def listing(self, model: Artifact) -> Listing:
        return Listing(text=json.loads(model.data)["source"])


class Pt2Format(_TorchFormat):
    name = "pt2"
    suffixes = (".pt2",)
    impostors = (*BAD_DOWNLOADS, *MISNAMED.values())

    def open(self, path: Path, limits: Limits) -> Artifact:
        """Its `meta` gives workers the names of its tensors."""
        model = super().open(path, limits)
        inputs, outputs = ([port.name for port in ports] for ports in self.ports(model))
        return replace(model, meta={"inputs": inputs, "outputs": outputs})

    def ports(self, model: Artifact) -> tuple[list[Port], list[Port]]:
        archive = read_archive(model)
        return archive.inputs, archive.outputs

    def roles(self, model: Artifact) -> Roles:
        return _AsExported(read_archive(model))

    def listing(self, model: Artifact) -> Listing:
        return Listing(read_archive(model).operators)


class _AsExported(Roles):
    def __init__(self, archive: Archive) -> None:
        self._archive = archive

    def forced_size(self, name: str, axis: int, rank: int) -> int | None:
        """The example's size is the only one that is sure to meet the program's guards."""
        return self._archive.example_shapes[name][axis]

    def table_size(self, name: str) -> int | None:
        return self._archive.table_sizes.get(name)


MODULE = ModuleFormat()
PT2 = Pt2Format()
