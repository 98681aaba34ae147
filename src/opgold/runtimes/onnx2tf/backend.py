"""onnx2tf, a converter from ONNX to TFLite. LiteRT runs what it makes.

It leaves each output channels first or last as suits it. The shape tells which, and one that fits both is unavailable.
"""

from __future__ import annotations

import os
import sysconfig
from copy import deepcopy
from typing import Any

from opgold.errors import BadInput, unknown_name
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
    """The job's own, to be written into the model, but for those that the user has onnx2tf set. 0 is left open."""
    arguments, shapes = arguments_of(job), _input_shapes(job)
    batch = arguments.get("batch_size")
    if batch is not None and not any(shape[:1] == (batch,) for shape in shapes.values()):
        raise BadInput(f"The batch size is to be {batch}, and no input has that. Set theirs with --dim or --shape.")
    for text in arguments.get("overwrite_input_shape", ()):
        name, _, sizes = str(text).rpartition(":")
        name = name or next(iter(shapes), "")
        if name not in shapes:
            raise unknown_name("input in the option ois", name, shapes)
        if sizes != (given := ",".join(map(str, shapes.pop(name)))):
            raise BadInput(f"The option ois says {text}, and that input is {given}. Give --shape the same sizes.")
    return {name: shape if batch is None else (0, *shape[1:]) for name, shape in shapes.items()}


def _input_shapes(job: Job) -> dict[str, tuple[int, ...]]:
    return {name: getattr(value, "shape", ()) for name, value in job.inputs.items()}


class Onnx2tfBackend(Backend):
    def __init__(self, variant: str) -> None:
        import onnx
        import onnx2tf

        super().__init__(variant)
        self.onnx, self.onnx2tf = onnx, onnx2tf
        # It runs the onnxsim program, and goes on without it, and without `ois`, if that is not found.
        os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])

    def convert(self, job: Job, context: Context) -> tuple[Artifact, str | None]:
        model = self.onnx.load(job.model.path) if job.model.path else self.onnx.load_from_string(job.model.data)
        arguments, shapes = arguments_of(job), self._shapes(model, job)
        _fix_shapes(model, fixed_shapes(job))
        kept = {*arguments.get(_SHORT["k"], ()), *arguments.get(_SHORT["kat"], ())}
        folder = context.scratch()
        # It simplifies only a model that is in a file, which it overwrites.
        self.onnx.save(model, source := str(folder / "model.onnx"))
        try:
            with refusals():
                self.onnx2tf.convert(source, output_folder_path=str(folder), non_verbose=True, **arguments)
        except SystemExit as stop:
            raise Refused(f"onnx2tf exited with status {stop.code}") from None
        made = next(folder.glob("*_float32.tflite"), None)
        if made is None:
            raise Refused("onnx2tf wrote no float32 model")
        converted = Artifact(
            "tflite", made.read_bytes(), meta={"names": {name.replace(":", "__"): name for name in shapes}}
        )
        file = LiteFile(converted)
        converted.meta["channels_last"] = [
            *({port.name for port in file.inputs if _fits(port, _channels_last(shapes.get(port.name)))} - kept),
            *(port.name for port in file.outputs if _was_moved(port, shapes.get(port.name))),
        ]
        return converted, None

    def _shapes(self, model: Any, job: Job) -> dict[str, tuple[int, ...]]:
        """Of each input and output, with the job's inputs."""
        model = deepcopy(model)
        _fix_shapes(model, _input_shapes(job))
        graph = self.onnx.shape_inference.infer_shapes(model).graph
        return {
            value.name: tuple(dim.dim_value for dim in value.type.tensor_type.shape.dim)
            for value in (*graph.input, *graph.output)
        }


def _fix_shapes(model: Any, shapes: dict[str, tuple[int, ...]]) -> None:
    for value in model.graph.input:
        for dim, size in zip(value.type.tensor_type.shape.dim, shapes.get(value.name, ())):
            if size:
                dim.dim_value = size


def _channels_last(shape: tuple[int, ...] | None) -> tuple[int, ...] | None:
    return (shape[0], *shape[2:], shape[1]) if shape and 3 <= len(shape) <= 5 else None


def _fits(port: Port, shape: tuple[int, ...] | None) -> bool:
    if shape is None or len(shape) != len(port.shape):
        return False
    return all(axis in port.free_axes or size == port.shape[axis] for axis, size in enumerate(shape))


def _was_moved(output: Port, shape: tuple[int, ...] | None) -> bool:
    """onnx2tf leaves each output in whichever layout suits it, and only the shape tells which."""
    moved = _fits(output, _channels_last(shape))
    if moved and _fits(output, shape) and output.shape[1] > 1:
        raise Missing(
            f"Nothing tells whether onnx2tf left {output.name!r} channels first or last, since its shape "
            f"{list(output.shape)} fits both. Give the model another input size."
        )
    return moved
