"""litert-torch, Google's converter from PyTorch to TFLite."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from opgold.formats.lite.file import LiteFile
from opgold.formats.torch.calling import flattened
from opgold.runtimes.exporting import Exporter
from opgold.worker.job import Artifact
from opgold.worker.options import Kinds

if TYPE_CHECKING:
    from opgold.formats.torch.program import Program


class LiteRtExporter(Exporter):
    makes = "tflite"
    packages: ClassVar[dict[str, str]] = {"litert_torch": "litert-torch", "ai_edge_litert": "ai-edge-litert"}
    options: ClassVar[Kinds] = dict.fromkeys(("strict_export", "enable_x64", "lightweight_conversion"), bool)

    @staticmethod
    def export(program: Any, args: Any, kwargs: Any, inputs: Any, outputs: Any, target: str, **options: Any) -> None:
        import copy
        import inspect

        import litert_torch

        module, tensors = flattened(program, args, kwargs)
        # By default it narrows 64-bit inputs and outputs, and the product would not fit the case.
        if "enable_x64" in inspect.signature(litert_torch.convert).parameters:
            ends = (*tensors, *copy.deepcopy(module)(*copy.deepcopy(tensors)))
            options.setdefault("enable_x64", any(each.element_size() == 8 for each in ends))
        litert_torch.convert(module, tensors, **options).export(target)

    def product(self, target: Path, program: Program) -> Artifact:
        """The file has its own order, and its signature numbers each tensor, as args_0 or output_0."""
        file = LiteFile(Artifact(self.makes, data := target.read_bytes()))
        names = {
            side: [ours[int(port.alias.rpartition("_")[2])] for port in ports]
            for side, ours, ports in (
                ("input", program.inputs, file.inputs),
                ("output", program.names_for(len(file.outputs)), file.outputs),
            )
        }
        return Artifact(self.makes, data, meta={"port_names": names})
