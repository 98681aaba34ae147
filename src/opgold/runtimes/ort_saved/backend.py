"""Has ONNX Runtime save the model that it has optimised, as ONNX or in its own format."""

from __future__ import annotations

from typing import Any

from opgold.errors import unknown_name
from opgold.formats.onnx.loading import load_model
from opgold.worker.backend import Backend, Context, refusals
from opgold.worker.job import Artifact, Job
from opgold.worker.options import Kinds, checked

OPTIONS: Kinds = {"optimization_level": str}
_LEVELS = {
    "disable": "ORT_DISABLE_ALL",
    **{each: f"ORT_ENABLE_{each.upper()}" for each in ("basic", "extended", "all")},
}


def level_of(job: Job) -> str:
    """Not `all` unless asked, since that lays the weights out for the processor of the machine that saves them."""
    level = checked(job.options, OPTIONS, "onnxruntime.saved").get("optimization_level", "extended")
    if level not in _LEVELS:
        raise unknown_name("optimization_level", level, _LEVELS)
    return _LEVELS[level]


class Saver(Backend):
    def __init__(self, variant: str) -> None:
        import onnxruntime

        super().__init__(variant)
        self.ort: Any = onnxruntime

    def convert(self, job: Job, context: Context) -> tuple[Artifact, str | None]:
        saved = context.scratch() / ("model.ort" if self.variant == "ort" else "model.onnx")  # which sets the format
        options = self.ort.SessionOptions()
        options.graph_optimization_level = getattr(self.ort.GraphOptimizationLevel, level_of(job))
        options.optimized_model_filepath = str(saved)
        # Weights that it finds beside a file would stay there, so it is given them all in one piece.
        model = load_model(job.model).SerializeToString() if job.model.sidecars else job.model.read()
        with refusals():
            self.ort.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        return Artifact(saved.suffix[1:], saved.read_bytes()), None
