"""Passes values through ONNX Runtime's Python binding, which knows fewer element types than the runtime does.

What only the Python binding cannot pass is unavailable, never refused: an input of a type that numpy lacks before 1.20,
a sequence of such a type, or an output of such a type in a model that also takes strings or has sequences at its edges.
"""

from __future__ import annotations

import ctypes
import math
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from opgold.worker.backend import Missing, refusals
from opgold.worker.job import Tensors
from opgold.worker.wire import dtype_name


class RawType(NamedTuple):
    """An element type that numpy lacks, so that its tensors are copied as bits."""

    dtype: str  # ml_dtypes' name
    onnx_name: str
    onnx_code: int
    bits: int


_RAW_TYPES = (
    RawType("bfloat16", "bfloat16", 16, 16),
    RawType("float8_e4m3fn", "float8e4m3fn", 17, 8),
    RawType("float8_e4m3fnuz", "float8e4m3fnuz", 18, 8),
    RawType("float8_e5m2", "float8e5m2", 19, 8),
    RawType("float8_e5m2fnuz", "float8e5m2fnuz", 20, 8),
    RawType("uint4", "uint4", 21, 4),
    RawType("int4", "int4", 22, 4),
    RawType("float4_e2m1fn", "float4e2m1", 23, 4),
    RawType("float8_e8m0fnu", "float8e8m0", 24, 8),
    RawType("uint2", "uint2", 25, 2),
    RawType("int2", "int2", 26, 2),
)
_BY_DTYPE = {raw.dtype: raw for raw in _RAW_TYPES}
_BY_ONNX_NAME = {raw.onnx_name: raw for raw in _RAW_TYPES}
_BINDING_FAILURE = re.compile(r"onnxruntime_pybind_\w+\.cc|No corresponding Numpy type|Numpy_type \d+ can't be")


class Call(NamedTuple):
    """One inference, and apart from it (so that it is not timed) the reading of its results."""

    infer: Callable[[], Any]
    read: Callable[[Any], Tensors]


def prepare_call(ort: Any, session: Any, inputs: Tensors, run_options: Any) -> Call:
    types = {output.name: output.type for output in session.get_outputs()}
    names = list(types)
    for name, kind in types.items():
        if kind.startswith("sparse_tensor"):
            raise _beyond_binding(f"return the {kind} {name!r}")
    feeds = {name: _feed(ort, name, value) for name, value in inputs.items()}
    if not any(map(_raw_type_in, types.values())):
        return Call(_guarded(session.run, names, feeds, run_options), lambda results: dict(zip(names, results)))

    # Only this call can return raw bits, and it takes and returns nothing but tensors.
    for name, kind in types.items():
        if not kind.startswith("tensor("):
            raise _beyond_binding(f"return the {kind} {name!r} from a model with outputs of a type that numpy lacks")
    values = {name: _as_ort_value(ort, name, feed) for name, feed in feeds.items()}
    return Call(
        _guarded(session.run_with_ort_values, names, values, run_options),
        lambda results: {name: _read(value, types[name]) for name, value in zip(names, results)},
    )


def _guarded(run: Callable[..., Any], *arguments: Any) -> Callable[[], Any]:
    def infer() -> Any:
        with refusals():
            try:
                return run(*arguments)
            except RuntimeError as error:
                if _BINDING_FAILURE.search(str(error)):
                    raise Missing(f"onnxruntime's Python binding cannot pass this model's values: {error}") from error
                raise

    return infer


def _feed(ort: Any, name: str, value: Any) -> Any:
    for item in value if isinstance(value, list) else ():
        if isinstance(item, np.ndarray) and dtype_name(item) in _BY_DTYPE:
            raise _beyond_binding(f"take {name!r}, a sequence of {dtype_name(item)}")
    raw = _BY_DTYPE.get(dtype_name(value)) if isinstance(value, np.ndarray) else None
    if raw is None:
        return value
    try:
        tensor = ort.OrtValue.ortvalue_from_shape_and_type(list(value.shape), raw.onnx_code)
    except Exception as error:
        raise _beyond_binding(f"take the {raw.dtype} tensor {name!r} in release {ort.__version__}") from error
    if value.size:
        packed = _pack(np.ascontiguousarray(value).reshape(-1).view(np.uint8), raw.bits)
        ctypes.memmove(tensor.data_ptr(), packed.ctypes.data, packed.nbytes)
    return tensor


def _as_ort_value(ort: Any, name: str, feed: Any) -> Any:
    if isinstance(feed, ort.OrtValue):
        return feed
    if not isinstance(feed, np.ndarray) or feed.dtype.kind not in "biuf":
        raise _beyond_binding(f"take {name!r}, which is no numeric tensor, and return a type that numpy lacks")
    return ort.OrtValue.ortvalue_from_numpy(feed if feed.flags.c_contiguous else feed.copy())


def _read(value: Any, kind: str) -> Any:
    raw = _raw_type_in(kind)
    if raw is None:
        return value.numpy().copy()  # some releases return a view that dies with the value
    count = math.prod(value.shape())
    size = math.ceil(count * raw.bits / 8)
    data = np.frombuffer(ctypes.string_at(value.data_ptr(), size) if size else b"", np.uint8)
    if raw.bits < 8:
        data = ((data[:, None] >> _shifts(raw.bits)) & np.uint8(2**raw.bits - 1)).reshape(-1)[:count]
    return data.view([(raw.dtype, f"<u{math.ceil(raw.bits / 8)}")]).reshape(value.shape())


def _pack(data: np.ndarray[Any, Any], bits: int) -> np.ndarray[Any, Any]:
    """numpy spends a byte on each small element. ONNX packs them, the first in the lowest bits."""
    if bits >= 8:
        return data
    shifts = _shifts(bits)
    groups = np.pad(data & np.uint8(2**bits - 1), (0, -data.size % shifts.size)).reshape(-1, shifts.size)
    packed: np.ndarray[Any, Any] = np.bitwise_or.reduce(groups << shifts, axis=1)
    return packed


def _shifts(bits: int) -> np.ndarray[Any, Any]:
    return np.arange(0, 8, bits, dtype=np.uint8)


def _raw_type_in(kind: str) -> RawType | None:
    element = re.search(r"tensor\((\w+)\)", kind)
    return _BY_ONNX_NAME.get(element[1].lower()) if element else None


def _beyond_binding(what: str) -> Missing:
    return Missing(
        f"onnxruntime's Python binding cannot {what}. Put a Cast at that edge of the model to test the rest."
    )
