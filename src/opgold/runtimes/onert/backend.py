"""onert, the runtime of Samsung ONE. It shares the Circle format with luci-interpreter, and none of its kernels.

It is driven through the C API in its wheel (nnfw.h), because the Python API cannot run a uint8 model.
"""

from __future__ import annotations

import ctypes
import importlib.util
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from opgold.formats.lite.file import LiteFile
from opgold.formats.lite.session import Arrays, LiteBackend, LiteSession, as_file, need_first_subgraph
from opgold.worker.backend import Context, Refused, Session, refusals
from opgold.worker.job import Job

_DTYPES = ("float32", "int32", "uint8", "bool", "uint8", "int64", "int8", "int16")  # by NNFW_TYPE
_MAX_RANK = 6


class _TensorInfo(ctypes.Structure):
    _fields_ = (("dtype", ctypes.c_int), ("rank", ctypes.c_int32), ("dims", ctypes.c_int32 * _MAX_RANK))

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.dims[: self.rank])


class _Handle:
    """An nnfw_session."""

    def __init__(self, library: ctypes.CDLL) -> None:
        self.library, self.pointer = library, ctypes.c_void_p()
        library.nnfw_create_session(ctypes.byref(self.pointer))

    def call(self, function: str, *arguments: Any) -> None:
        status = getattr(self.library, f"nnfw_{function}")(self.pointer, *arguments)
        if status:
            raise Refused(f"nnfw_{function} returned status {status}")

    def info(self, side: str, index: int) -> _TensorInfo:
        info = _TensorInfo()
        self.call(f"{side}_tensorinfo", index, ctypes.byref(info))
        return info

    def attach(self, side: str, index: int, array: Any) -> None:
        buffer, size = ctypes.c_void_p(array.ctypes.data), ctypes.c_size_t(array.nbytes)
        self.call(f"set_{side}", index, self.info(side, index).dtype, buffer, size)

    def close(self) -> None:
        self.library.nnfw_close_session(self.pointer)


class OnertSession(LiteSession):
    def __init__(self, job: Job, handle: _Handle) -> None:
        super().__init__(job, LiteFile(job.model))
        self.handle = handle
        for port in (*self.file.inputs, *self.file.outputs):
            if len(port.shape) > _MAX_RANK:  # asked about such a tensor, onert writes past the end of the answer
                raise Refused(f"{port.name!r} has rank {len(port.shape)}, and onert's API holds at most {_MAX_RANK}")
        for index, (port, array) in enumerate(zip(self.file.inputs, self.arrays(job.inputs))):
            if port.free_axes:  # onert leaves such a size open, even if it is the stored one
                info = handle.info("input", index)
                info.dims[: array.ndim] = array.shape
                handle.call("set_input_tensorinfo", index, ctypes.byref(info))
        handle.call("set_available_backends", b"cpu")
        handle.call("prepare")

    def prepare(self, arrays: Arrays) -> Callable[[], object]:
        infos = [self.handle.info("output", index) for index in range(len(self.file.outputs))]
        # onert keeps only pointers, so the arrays must live as long as the session.
        self.inputs, self.outputs = arrays, [np.zeros(info.shape, _DTYPES[info.dtype]) for info in infos]
        for side, buffers in (("input", self.inputs), ("output", self.outputs)):
            for index, array in enumerate(buffers):
                self.handle.attach(side, index, array)
        return lambda: self.handle.call("run")

    def results(self) -> Arrays:
        shapes = [self.handle.info("output", index).shape for index in range(len(self.outputs))]  # a run may shrink one
        return [array.ravel()[: int(np.prod(shape))].reshape(shape) for array, shape in zip(self.outputs, shapes)]

    def close(self) -> None:
        self.handle.close()


class PythonApiSession(LiteSession):
    """What `onert.infer` gives, for cases about that API itself."""

    def __init__(self, job: Job, path: Path) -> None:
        import onert

        with refusals():
            self.session = onert.infer.session(str(path))
        super().__init__(job, LiteFile(job.model))

    def prepare(self, arrays: Arrays) -> Callable[[], object]:
        def infer() -> None:
            with refusals():
                self.outputs: Arrays = self.session.infer(arrays)

        return infer

    def results(self) -> Arrays:
        return [np.array(output) for output in self.outputs]


class OnertBackend(LiteBackend):
    def __init__(self, variant: str) -> None:
        super().__init__(variant)
        package = importlib.util.find_spec("onert")
        assert package is not None
        self.library = ctypes.CDLL(str(Path(package.origin or "").with_name("native") / "libonert.so"))

    def load(self, job: Job, context: Context) -> Session:
        need_first_subgraph(job.model, "onert")
        os.environ["NUM_THREADS"] = str(job.threads or -1)
        path = as_file(job.model, context)
        if job.options.get("onert_python_api"):
            return PythonApiSession(job, path)
        handle = _Handle(self.library)
        try:
            handle.call("load_model_from_file", os.fsencode(path))
            return OnertSession(job, handle)
        except Exception:
            handle.close()
            raise
