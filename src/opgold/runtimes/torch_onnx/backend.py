"""PyTorch's own exporter to ONNX."""

from __future__ import annotations

from importlib import metadata
from typing import Any, ClassVar

from opgold.runtimes.exporting import Exporter
from opgold.worker.job import Job
from opgold.worker.options import Kinds, checked


class OnnxExporter(Exporter):
    makes = "onnx"
    packages: ClassVar[dict[str, str]] = {"onnxscript": "onnxscript"}
    options: ClassVar[Kinds] = {"opset": int, "optimize": bool, "dynamo": bool}

    def version(self) -> str:
        return metadata.version(self.variant or "torch").partition("+")[0]

    @classmethod
    def arguments(cls, job: Job) -> dict[str, Any]:
        return checked(job.options, cls.options, "torch.onnx")

    @staticmethod
    def export(program: Any, args: Any, kwargs: Any, inputs: Any, outputs: Any, target: str, **options: Any) -> None:
        import torch

        options = {"dynamo": True, "opset_version": options.pop("opset", None), **options}
        if not options["dynamo"] and not isinstance(program, torch.nn.Module):
            program = program.module()
            program.train = lambda mode=True: program  # the old exporter calls it, and an exported module refuses
        names = {"input_names": inputs, "output_names": outputs}
        torch.onnx.export(program, args, target, kwargs=kwargs, external_data=False, verbose=False, **names, **options)
