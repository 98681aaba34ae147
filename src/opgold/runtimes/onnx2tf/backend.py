"""onnx2tf, a converter from ONNX to TFLite. LiteRT runs what it makes."""

from __future__ import annotations

from copy import deepcopy
from typing import Any

from opgold.formats.lite.file import LiteFile, Port
from opgold.worker.backend import Backend, Context, Missing, Refused, refusals
from opgold.worker.job import Artifact, Job
from opgold.worker.options import Kinds, checked

_SHORT = {"ois": "overwrite_input_shape", "b": "batch_size", "k": "keep_ncw_or_nchw_or_ncdhw_input_names"}
_SHORT |= {"kat": "keep_shape_absolutely_input_names", "rtpo": "replace_to_pseudo_operators"}
_LONG: Kinds = {
    **dict.fromkeys(_SHORT.values(), list),
    **dict.fromkeys(("not_use_onnxsim", "disable_group_convolution", "enable_batchmatmul_unfold"), bool),
    **dict.fromkeys(("enable_rnn_unroll", "optimization_for_gpu_delegate"), bool),
    "batch_size": int,
    "param_replacement_file": str,
}
OPTIONS = {**_LONG, **{short: _LONG[name] for short, name in _SHORT.items()}}


def arguments_of(job: Job) -> dict[str, Any]:
    return {_SHORT.get(key, key): value for key, value in checked(job.options, OPTIONS, "onnx2tf").items()}


def fixed_shapes(job: Job) -> dict[str, tuple[int, ...]]:
    """The job's own, to be written into the model, unless the user has onnx2tf set them."""
    if arguments_of(job).keys() & {"overwrite_input_shape", "batch_size"}:
        return {}
    return {name: getattr(value, "shape", ()) for name, value in job.inputs.items()}


class Onnx2tfBackend(Backend):
    def __init__(self, variant: str) -> None:
        import onnx
        import onnx2tf

        super().__init__(variant)
        self.onnx, self.onnx2tf = onnx, onnx2tf

    def convert(self, job: Job, context: Context) -> tuple[Artifact, str | None]:
        # Handed over in memory, because it overwrites a file that it is given.
        model = self.onnx.load(job.model.path) if job.model.path else self.onnx.load_from_string(job.model.data)
        arguments, shapes = arguments_of(job), self._shapes(model, job)
        _fix_shapes(model, fixed_shapes(job))
        kept = {*arguments.get(_SHORT["k"], ()), *arguments.get(_SHORT["kat"], ())}
        folder = context.scratch()
        try:
            with refusals():
                self.onnx2tf.convert(onnx_graph=model, output_folder_path=str(folder), non_verbose=True, **arguments)
        except SystemExit as stop:
            raise Refused(f"onnx2tf exited with status {stop.code}") from None
        made = next(folder.glob("*_float32.tflite"), None)
        if made is None:
            raise Refused("onnx2tf wrote no float32 model")
        converted = Artifact("tflite", made.read_bytes())
        file = LiteFile(converted)
        converted.meta["channels_last"] = [
            *({port.name for port in file.inputs if port.shape == _channels_last(shapes.get(port.name))} - kept),
            *(port.name for port in file.outputs if _was_moved(port, shapes.get(port.name))),
        ]
        return converted, None

    def _shapes(self, model: Any, job: Job) -> dict[str, tuple[int, ...]]:
        """Of each input and output, with the job's inputs."""
        model = deepcopy(model)
        _fix_shapes(model, {name: getattr(value, "shape", ()) for name, value in job.inputs.items()})
        graph = self.onnx.shape_inference.infer_shapes(model).graph
        return {
            value.name: tuple(dim.dim_value for dim in value.type.tensor_type.shape.dim)
            for value in (*graph.input, *graph.output)
        }


def _fix_shapes(model: Any, shapes: dict[str, tuple[int, ...]]) -> None:
    for value in model.graph.input:
        for dim, size in zip(value.type.tensor_type.shape.dim, shapes.get(value.name, ())):
            dim.dim_value = size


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
