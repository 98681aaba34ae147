"""onnxconverter-common's conversion to fp16."""

from __future__ import annotations

from opgold.formats.onnx.loading import load_model
from opgold.worker.backend import Backend, Context, refusals
from opgold.worker.job import Artifact, Job


class HalfConverter(Backend):
    def __init__(self, variant: str) -> None:
        from onnxconverter_common import float16

        super().__init__(variant)
        self.to_float16 = float16.convert_float_to_float16

    def convert(self, job: Job, context: Context) -> tuple[Artifact, str | None]:
        model = load_model(job.model)
        # It names the Casts that it inserts after their neighbours, as if every exporter named its nodes.
        for index, node in enumerate(model.graph.node):
            node.name = node.name or f"opgold_node_{index}"
        with refusals():
            converted = self.to_float16(model, keep_io_types=job.options.get("keep_io_types", True))
        return Artifact("onnx", converted.SerializeToString()), "float16"
