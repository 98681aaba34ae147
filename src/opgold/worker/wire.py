"""Messages between host and worker: a length, a JSON manifest, then raw little-endian blobs.

Pickle would not cross from numpy 1 to numpy 2, and would run whatever a broken worker sent.
"""

from __future__ import annotations

import json
import struct
from collections.abc import Callable
from typing import Any

import numpy as np

from opgold.worker.job import Artifact, Job, Report

_LENGTH = struct.Struct("<Q")
_RECORDS = {kind.__name__: kind for kind in (Artifact, Job, Report)}
_MAX_MANIFEST = 1 << 30
_SMALL = 1 << 16  # bytes that are quicker to copy than to write piece by piece, as each write wakes the reader
_PLAIN = frozenset({str, int, float, bool, type(None)})


def encode(message: Any) -> list[memoryview]:
    """The pieces to write, in order. Large tensors are not copied."""
    blobs: list[memoryview] = []
    body = _flatten(message, blobs)
    manifest = json.dumps({"sizes": [blob.nbytes for blob in blobs], "body": body}).encode()
    pieces = [memoryview(_LENGTH.pack(len(manifest)) + manifest), *(blob for blob in blobs if blob.nbytes)]
    return [memoryview(b"".join(pieces))] if sum(each.nbytes for each in blobs) < _SMALL else pieces


def decode(read_exactly: Callable[[int], bytes | bytearray]) -> Any:
    (length,) = _LENGTH.unpack(read_exactly(_LENGTH.size))
    if length > _MAX_MANIFEST:
        raise ValueError(f"a manifest of {length} bytes")
    manifest = json.loads(read_exactly(length))
    return _rebuild(manifest["body"], [read_exactly(size) for size in manifest["sizes"]])


def dtype_name(array: np.ndarray[Any, Any]) -> str:
    """The element type's name, also for those that numpy lacks here (see `_dtype`)."""
    return str(array.dtype.names[0] if array.dtype.names else array.dtype.name)


def _dtype(name: str, itemsize: int) -> np.dtype[Any]:
    try:
        return np.dtype(name)
    except TypeError:
        # Without ml_dtypes, bfloat16 and its kin travel as bits in a field that bears their name.
        return np.dtype([(name, f"<u{itemsize}")])


def _flatten(value: Any, blobs: list[memoryview]) -> Any:
    if type(value) in _PLAIN:
        return value
    if isinstance(value, np.ndarray):
        if value.dtype.kind in "OUS":
            texts = [item.decode() if isinstance(item, bytes) else str(item) for item in value.ravel().tolist()]
            return {"strings": texts, "shape": value.shape}
        native = value.astype(value.dtype.newbyteorder("<")) if value.dtype.byteorder == ">" else value
        blobs.append(np.ascontiguousarray(native).reshape(-1).view(np.uint8).data)
        return {"tensor": len(blobs) - 1, "dtype": (dtype_name(value), value.itemsize), "shape": value.shape}
    if isinstance(value, (bytes, bytearray)):
        blobs.append(memoryview(value))
        return {"bytes": len(blobs) - 1}
    if isinstance(value, (Artifact, Job, Report)):
        return {"record": type(value).__name__, "fields": _flatten(vars(value), blobs)}
    if isinstance(value, dict):
        return {"map": [(key, _flatten(item, blobs)) for key, item in value.items()]}
    if isinstance(value, (list, tuple)):
        return [_flatten(item, blobs) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def _rebuild(value: Any, blobs: list[bytes | bytearray]) -> Any:
    if isinstance(value, list):
        return [_rebuild(item, blobs) for item in value]
    if not isinstance(value, dict):
        return value
    if "map" in value:
        return {key: _rebuild(item, blobs) for key, item in value["map"]}
    if "tensor" in value:
        return np.frombuffer(blobs[value["tensor"]], _dtype(*value["dtype"])).reshape(value["shape"])
    if "strings" in value:
        return np.array(value["strings"], dtype=object).reshape(value["shape"])
    if "bytes" in value:
        return bytes(blobs[value["bytes"]])
    return _RECORDS[value["record"]](**_rebuild(value["fields"], blobs))
