"""Weights that an ONNX model keeps in files beside it."""

import math
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

import onnx
from onnx import helper

from opgold.errors import BadInput
from opgold.files import explained
from opgold.formats.impostors import refuse_impostor

_POINTER_BYTES = 256  # Git LFS leaves a smaller file, which may still be long enough for small weights
_PACKED_BITS = {"int4": 4, "uint4": 4, "float4": 4, "int2": 2, "uint2": 2, "float6": 6}


@dataclass(frozen=True)
class Stretch:
    """Where one tensor's bytes are."""

    location: str
    path: Path
    offset: int
    length: int

    def read(self) -> bytes:
        with explained("read", self.path), self.path.open("rb") as file:
            file.seek(self.offset)
            return file.read(self.length)


def locate(tensor: onnx.TensorProto, owner: Path) -> Stretch:
    """Refuses a file that is missing, too short, or outside the folder of `owner`."""
    entries = {entry.key: entry.value for entry in tensor.external_data}
    location = entries.get("location", "")
    try:
        needed = _size(tensor)
        offset, length = int(entries.get("offset") or 0), int(entries.get("length") or 0) or needed
        if min(offset, needed) < 0 or length < needed or not location or "\0" in location:
            raise ValueError
    except (ValueError, KeyError, TypeError):
        raise BadInput(
            f"{owner} does not say properly where the data of {tensor.name!r} is ({entries}). Export it again."
        ) from None
    path = _inside(location, owner)
    with explained("read", path):
        if not path.is_file():
            raise BadInput(f"{owner} keeps its weights in external data, and {path} is missing. Put that file there.")
        size = path.stat().st_size
    if offset + length > size or 0 < size < _POINTER_BYTES:
        refuse_impostor(path)
    if offset + length > size:
        raise BadInput(
            f"{path} is truncated: it has {size:,} bytes, and {owner.name} needs {offset + length:,} of this "
            "external data. Export or download it again."
        )
    return Stretch(location, path, offset, length)


def _inside(location: str, owner: Path) -> Path:
    path, written = owner.parent / location, PureWindowsPath(location)  # which reads both kinds of slash
    try:
        # Hugging Face's cache links the model and its data to files in one other folder.
        folders = (owner.parent.resolve(), owner.resolve().parent)
        inside = any(path.resolve().is_relative_to(folder) for folder in folders)
    except (OSError, RuntimeError):  # a loop of links
        inside = False
    if written.anchor or ".." in written.parts or not inside:
        raise BadInput(
            f"{owner} takes external data from {location!r}, which is outside its folder and so is not read. "
            "Save the model again with its data beside it."
        )
    return path


def _size(tensor: onnx.TensorProto) -> int:
    dtype = helper.tensor_dtype_to_np_dtype(tensor.data_type)
    bits = _PACKED_BITS.get(dtype.name.partition("_")[0], 8 * dtype.itemsize)
    return -(-math.prod(tensor.dims) * bits // 8)
