"""onnxsim, the graph simplifier."""

from __future__ import annotations

from opgold.formats.onnx.loading import load_model
from opgold.worker.backend import Backend, Context, refusals
from opgold.worker.job import Artifact, Job


class Simplifier(Backend):
    def __init__(self, variant: str) -> None:
        import onnxsim

        super().__init__(variant)
        self.simplify = onnxsim.simplify

    def convert(self, job: Job, context: Context) -> tuple[Artifact, str | None]:
        model = load_model(job.model)
        with refusals():
            simplified, _ = self.simplify(model)
        return Artifact("onnx", simplified.SerializeToString()), None
