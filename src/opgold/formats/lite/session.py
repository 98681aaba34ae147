"""What the runtimes of TFLite and Circle models share."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from opgold.formats.lite.file import BadModelFile, LiteFile, Port
from opgold.worker.backend import Backend, Context, Missing, Refused, Session
from opgold.worker.job import Artifact, Job, Report, Tensors

Arrays = list["np.ndarray[Any, Any]"]


class UnfitInput(ValueError):
    """The case's inputs are not those of the model. Given raw bytes, a runtime would misread them without a word."""


class LiteSession(Session):
    """Takes and gives tensors by name, in the layout of the model that was converted."""

    def __init__(self, job: Job, file: LiteFile) -> None:
        self.file, self.keeps_state = file, file.keeps_state
        self._channels_last = job.model.meta.get("channels_last", ())

    def prepare(self, arrays: Arrays) -> Callable[[], object]:
        """Hand over the inputs, in the file's order and layout. Returns the call that runs the model."""
        raise NotImplementedError

    def results(self) -> Arrays:
        raise NotImplementedError

    def bind(self, inputs: Tensors) -> Callable[[], object]:
        return self.prepare(self.arrays(inputs))

    def run(self, inputs: Tensors) -> Tensors:
        self.bind(inputs)()
        return {
            port.name: np.moveaxis(array, -1, 1) if port.name in self._channels_last else np.asarray(array)
            for port, array in zip(self.file.outputs, self.results())
        }

    def describe(self, report: Report) -> None:
        report.details["operators"] = dict(self.file.operators)

    def arrays(self, inputs: Tensors) -> Arrays:
        names = [port.name for port in self.file.inputs]
        if set(names) - set(inputs):
            raise UnfitInput(f"The model takes {names}, and the case gives {list(inputs)}. Use the model's names.")
        return [self._fitted(port, inputs[port.name]) for port in self.file.inputs]

    def _fitted(self, port: Port, array: Any) -> Any:
        array = np.asarray(np.moveaxis(array, 1, -1) if port.name in self._channels_last else array, order="C")
        if not array.ndim and port.shape == (1,):  # as onnx2tf declares a scalar
            array = array.reshape(1)
        dtype = "string" if array.dtype.kind == "O" else array.dtype.name
        shape = tuple(port.shape[axis] if axis in port.free_axes else size for axis, size in enumerate(array.shape))
        if (dtype, shape) != (port.dtype, port.shape):
            raise UnfitInput(
                f"The model takes {port.name!r} as {port.dtype}{list(port.shape)}, and the case gives "
                f"{dtype}{list(array.shape)}. Give it that type and shape."
            )
        return array


class LiteBackend(Backend):
    def action_signature(self, context: Context, path: str) -> dict[str, Any]:
        """The name, dtype, shape and quantisation step of each input and output of a .tflite or .circle file."""
        try:
            return LiteFile(Artifact(Path(path).suffix[1:].lower(), path=path)).signature()
        except BadModelFile as fault:
            raise Refused(str(fault)) from None


def need_first_subgraph(model: Artifact, runtime: str) -> None:
    if "signature" in model.meta and LiteFile(model).subgraph:
        raise Missing(
            f"{runtime} runs only a file's first signature. {model.meta['signature']} needs a .tflite on litert."
        )


def as_file(model: Artifact, context: Context) -> Path:
    """The model under a short name with the ending of its format, by which Samsung's tools choose a loader."""
    path = context.scratch() / f"model.{model.format}"
    if model.path:
        path.symlink_to(Path(model.path).absolute())
    else:
        path.write_bytes(model.data)
    return path


def explain_bad_file(job: Job, report: Report) -> None:
    """Lead with what is wrong with the file, since the runtimes say little about it and onert crashes."""
    if report.status in ("refused", "crash", "error") and report.stage in ("convert", "load"):
        with suppress(OSError):
            try:
                LiteFile(job.model)
            except BadModelFile as fault:
                said = "" if str(fault) in report.message else f" The runtime: {report.message}"
                report.message = f"{fault}{said}"
