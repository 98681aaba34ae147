"""Reads tensors from .npy, .npz and .pb files, never by pickle, and holds them to what the model declares."""

import json
import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from numpy.lib import format as npy
from onnx import helper, numpy_helper
from onnx.external_data_helper import uses_external_data

from opgold.errors import BadInput
from opgold.files import explained
from opgold.formats.impostors import refuse_impostor
from opgold.formats.limits import Limits
from opgold.formats.onnx.graphs import load_external
from opgold.formats.ports import Port, describe
from opgold.worker.job import Tensors

SUFFIXES = (".npy", ".npz", ".pb")
_DAMAGE = (
    *(DecodeError, ValueError, TypeError, KeyError, EOFError, SyntaxError, OverflowError, RuntimeError),
    *(tokenize.TokenError, zipfile.BadZipFile, zlib.error),
)


def read_tensors(path: Path, limits: Limits, port: Port | None = None) -> Tensors:
    """By name; a tensor that has none is under "". A .pb file is read as whatever `port` is."""
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise BadInput(f"{path} is not a file of tensors that opgold reads. Save it as {' or '.join(SUFFIXES)}.")
    refuse_impostor(path)
    with _reading(path):
        if suffix == ".pb":
            return _read_proto(path, limits, port.containers if port else ())
        with path.open("rb") as file:
            if file.read(1) == b"\x80":
                raise BadInput(f"{path} is a Python pickle, which opgold never loads. Write it with numpy.save.")
            if suffix == ".npy":
                return {"": _read_array(file, str(path), limits)}
            with zipfile.ZipFile(file) as archive:
                return {
                    name.removesuffix(".npy"): _read_member(archive, name, f"{path}: {name}", limits)
                    for name in archive.namelist()
                }


def from_text(text: str, port: Port, source: str) -> Any:
    """A value written on the command line, such as [0.5, 1, 0]. A single one fills a tensor of fixed shape."""
    try:
        written = np.array(json.loads(text), object if port.dtype == object else None)
        array = written.astype(port.dtype) if written.dtype.kind in "biuf" else written
        exact = "float" in array.dtype.name or np.array_equal(array, written)
        if not exact or (array.dtype == object and not all(isinstance(item, str) for item in array.flat)):
            raise ValueError
    except (ValueError, RecursionError):
        raise BadInput(
            f"{source} is neither a file nor a value of {port}. Give a {', '.join(SUFFIXES)} file, or JSON like [1, 2]."
        ) from None
    return array


def fitted(value: Any, port: Port, source: object, side: str) -> Any:
    """The value in the form that runtimes take. An input must also be what the model declares."""
    if isinstance(value, list):
        return [fitted(item, port, source, side) for item in value]
    if not isinstance(value, np.ndarray):
        return value
    if value.dtype.kind in "US":
        with _reading(source):
            value = (np.char.decode(value) if value.dtype.kind == "S" else value).astype(object)
    elif value.dtype.name.startswith("void") and port.dtype and value.itemsize == port.dtype.itemsize:
        value = value.view(port.dtype)  # numpy saves bfloat16 and its kin as bare bytes
    elif port.widened and value.dtype == np.float32:
        value = value.astype(port.dtype)
    order: Any = "F" if side == "input" and value.flags.fnc else "C"  # a binding is given it as an app would give it
    value = np.asarray(value, None if value.dtype.isnative else value.dtype.newbyteorder("="), order=order)
    if side == "input" and (not port.fits(value.shape) or (port.dtype is not None and port.dtype != value.dtype)):
        raise BadInput(
            f"{source}: the input {port.name!r} is {describe(value.dtype, value.shape)}, but the model takes {port}. "
            "Write it again in that dtype and shape."
        )
    return value


@contextmanager
def _reading(path: Any) -> Iterator[None]:
    try:
        with explained("read", path):
            yield
    except _DAMAGE as error:
        cause = str(error).partition("\n")[0][:120]
        raise BadInput(f"{path} is truncated or damaged, or holds no tensor ({cause}). Write it again.") from error


def _read_member(archive: zipfile.ZipFile, name: str, label: str, limits: Limits) -> Any:
    with archive.open(name) as file:
        return _read_array(file, label, limits)


def _read_array(file: IO[bytes], label: str, limits: Limits) -> Any:
    file.seek(0)
    major, _ = npy.read_magic(file)
    shape, _, dtype = (npy.read_array_header_1_0 if major == 1 else npy.read_array_header_2_0)(file)
    if dtype.hasobject:
        raise BadInput(
            f"{label} holds Python objects, which only pickle can load, and opgold never does. "
            "Save numbers, or strings as array.astype(str)."
        )
    limits.check_tensor(f"{label}: the array", shape, dtype)
    file.seek(0)
    return npy.read_array(file, allow_pickle=False)


def _read_proto(path: Path, limits: Limits, containers: tuple[str, ...]) -> Tensors:
    limits.check_bytes(str(path), path.stat().st_size)
    data = path.read_bytes()
    if containers[:1] == ("sequence",):
        sequence = onnx.SequenceProto.FromString(data)
        return {sequence.name: numpy_helper.to_list(sequence)}
    if containers[:1] == ("optional",):
        optional = onnx.OptionalProto.FromString(data)
        return {optional.name: numpy_helper.to_optional(optional)}
    tensor = onnx.TensorProto.FromString(data)
    limits.check_tensor(f"{path}: the tensor", tensor.dims, helper.tensor_dtype_to_np_dtype(tensor.data_type))
    if uses_external_data(tensor):
        load_external(tensor, path)
    return {tensor.name: numpy_helper.to_array(tensor)}
