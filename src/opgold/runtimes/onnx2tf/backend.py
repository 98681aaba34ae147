"""onnx2tf, a converter from ONNX to TFLite, with its default settings. LiteRT runs what it makes."""

from __future__ import annotations

from typing import Any

from opgold.formats.lite.file import LiteFile, Port
from opgold.worker.backend import Backend, Context, Missing, Refused, refusals
from opgold.worker.job import Artifact, Job


class Onnx2tfBackend(Backend):
    def __init__(self, variant: str) -> None:
        import onnx
        import onnx2tf

        super().__init__(variant)
        self.onnx, self.onnx2tf = onnx, onnx2tf

    def convert(self, job: Job, context: Context) -> tuple[Artifact, str | None]:
        # Handed over in memory, because it overwrites a file that it is given.
        model = self.onnx.load(job.model.path) if job.model.path else self.onnx.load_from_string(job.model.data)
        shapes = self._shapes(model, job)
        folder = context.scratch()
        try:
            with refusals():
                self.onnx2tf.convert(onnx_graph=model, output_folder_path=str(folder), non_verbose=True)
        except SystemExit as stop:
            raise Refused(f"onnx2tf exited with status {stop.code}") from None
        made = next(folder.glob("*_float32.tflite"), None)
        if made is None:
            raise Refused("onnx2tf wrote no float32 model")
        converted = Artifact("tflite", made.read_bytes())
        file = LiteFile(converted)
        converted.meta["channels_last"] = [
            *(port.name for port in file.inputs if port.shape == _channels_last(shapes.get(port.name))),
            *(port.name for port in file.outputs if _was_moved(port, shapes.get(port.name))),
        ]
        return converted, None

    def _shapes(self, model: Any, job: Job) -> dict[str, tuple[int, ...]]:
        """Fix the model's input shapes to the job's, and give the shape of each input and output."""
        for value in model.graph.input:
            for dim, size in zip(value.type.tensor_type.shape.dim, getattr(job.inputs.get(value.name), "shape", ())):
                dim.dim_value = size
        graph = self.onnx.shape_inference.infer_shapes(model).graph
        return {
            value.name: tuple(dim.dim_value for dim in value.type.tensor_type.shape.dim)
            for value in (*graph.input, *graph.output)
        }


def _channels_last(shape: tuple[int, ...] | None) -> tuple[int, ...] | None:
    return (shape[0], *shape[2:], shape[1]) if shape and 3 <= len(shape) <= 5 else None


def _was_moved(output: Port, shape: tuple[int, ...] | None) -> bool:
    """onnx2tf leaves each output in whichever layout suits it, and only the shape tells which."""
    if output.shape == shape == _channels_last(shape) and output.shape[1] > 1:
        raise Missing(
            f"Nothing tells whether onnx2tf left {output.name!r} channels first or last, since its shape "
            f"{list(output.shape)} fits both. Give the model another input size."
        )
    return output.shape == _channels_last(shape)
