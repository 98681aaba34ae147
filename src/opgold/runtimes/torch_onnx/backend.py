"""PyTorch's own exporter to ONNX."""

from __future__ import annotations

from importlib import metadata
from typing import Any, ClassVar

from opgold.errors import BadInput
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
        options = checked(job.options, cls.options, "torch.onnx")
        if "optimize" in options and not options.get("dynamo", True):
            raise BadInput("With dynamo=false, torch.onnx ignores the option optimize. Leave out one of them.")
        return options

    @staticmethod
    def export(program: Any, args: Any, kwargs: Any, inputs: Any, outputs: Any, target: str, **options: Any) -> None:
        import onnx
        import torch

        options = {"dynamo": True, "opset_version": options.pop("opset", None), **options}
        if not options["dynamo"] and not isinstance(program, torch.nn.Module):
            program = program.module()
            program.train = lambda mode=True: program  # the old exporter calls it, and an exported module refuses
        names = {"input_names": inputs, "output_names": outputs}
        torch.onnx.export(program, args, target, kwargs=kwargs, external_data=False, verbose=False, **names, **options)
        # Where it cannot convert to the opset that is asked for, it only logs that, and writes its own.
        if asked := options["opset_version"]:
            written = {each.domain: each.version for each in onnx.load(target).opset_import}.get("", asked)
            if written != asked:
                raise RuntimeError(f"torch.onnx could not convert this model to opset {asked}, and wrote {written}.")
