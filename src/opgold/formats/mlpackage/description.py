"""Reads a Core ML model's inputs and outputs without coremltools. The numbers are those of Apple's Model.proto."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet

from opgold.errors import BadInput
from opgold.formats.mlpackage.manifest import spec_path
from opgold.formats.ports import Port, Shape
from opgold.worker.job import Artifact

_DTYPES = {65552: "float16", 65568: "float32", 65600: "float64", 131080: "int8", 131104: "int32"}
_IMAGE, _ARRAY, _DICTIONARY = 4, 5, 6
_GREY, _GREY_FLOAT16 = 10, 40
_FIRST_MODEL_TYPE = 200  # of the fields that hold the model itself
_PROGRAM = 502
_PRODUCTS = {"conv", "conv_transpose", "einsum", "gru", "linear", "lstm", "matmul", "scaled_dot_product_attention"}
_USUAL_BATCH, _USUAL_LENGTH = 2, 16


@dataclass(frozen=True)
class Function:
    inputs: list[Port]
    outputs: list[Port]
    usual_shapes: dict[str, list[int]]  # one that each flexible input allows


class _Message:
    def __init__(self, data: bytes = b"") -> None:
        self.fields: dict[int, list[Any]] = defaultdict(list)
        message = Empty.FromString(data)
        for field in UnknownFieldSet(message):
            self.fields[field.field_number].append(field.data)

    def number(self, field: int) -> int:
        return int(next(iter(self.fields[field]), 0))

    def text(self, field: int) -> str:
        return b"".join(self.fields[field]).decode()

    def message(self, field: int) -> "_Message":
        return _Message(b"".join(self.fields[field]))

    def messages(self, field: int) -> list["_Message"]:
        return [_Message(data) for data in self.fields[field]]

    def numbers(self, field: int) -> list[int]:
        return list(_varints(b"".join(self.fields[field])))


def chosen_function(model: Artifact) -> Function:
    functions = read_functions(Path(str(model.path)))
    return functions[model.meta.get("signature") or next(iter(functions))]


def count_products(model: Artifact) -> int:
    return sum(each in _PRODUCTS for each in operators(model))


def operators(model: Artifact) -> list[str]:
    """Of the chosen function of an ML Program. The numbers are those of MIL.proto, where a map is a list of pairs."""
    package = Path(str(model.path))
    name = model.meta.get("signature") or next(iter(read_functions(package)))
    functions = _Message(spec_path(package).read_bytes()).message(_PROGRAM).messages(2)
    blocks = (each.message(2) for pair in functions if pair.text(1) == name for each in pair.message(2).messages(3))
    return [operation.text(1) for block in blocks for operation in block.messages(3)]


def read_functions(package: Path) -> dict[str, Function]:
    """The default one first."""
    data = (spec := spec_path(package)).read_bytes()
    try:
        model = _Message(data)
        if max(model.fields, default=0) < _FIRST_MODEL_TYPE:
            raise ValueError
        description = model.message(2)
        functions = sorted(description.messages(20), key=lambda each: each.text(1) != description.text(21))
        named = {each.text(1): _function(each.messages(2), each.messages(3), each.text(4)) for each in functions}
        return named or {"main": _function(description.messages(1), description.messages(10), description.text(11))}
    except (DecodeError, ValueError, TypeError):
        raise BadInput(f"{spec} is a truncated or damaged Core ML model. Export or download it again.") from None


def _function(inputs: list[_Message], outputs: list[_Message], class_label: str) -> Function:
    """A classifier's label is left out: it only names the largest of the probabilities."""
    usual = {each.text(1): _usual_shape(each.message(3).message(_ARRAY)) for each in inputs}
    return Function([*map(_port, inputs)], [_port(each) for each in outputs if each.text(1) != class_label], usual)


def _port(feature: _Message) -> Port:
    name, kind = feature.text(1), feature.message(3)
    if kind.fields[_DICTIONARY]:
        return Port(name, np.dtype("float32"), (1, "classes"))
    if kind.fields[_IMAGE]:  # as the program gets it, at its default size
        image = kind.message(_IMAGE)
        channels = 1 if image.number(3) in (_GREY, _GREY_FLOAT16) else 3
        dtype = np.dtype("float16" if image.number(3) == _GREY_FLOAT16 else "uint8")
        return Port(name, dtype, (1, channels, image.number(2), image.number(1)))
    array = kind.message(_ARRAY)
    named = _DTYPES.get(array.number(2))
    return Port(name, np.dtype(named) if named else None, _shape(array), widened=named == "float16")


def _shape(array: _Message) -> Shape | None:
    choices = [each.numbers(1) for each in array.message(21).messages(1)]
    if len({len(each) for each in choices}) > 1:
        return None
    sizes = _ranges(array) or list(zip(*choices, strict=True))
    return tuple(each[0] if len(set(each)) == 1 else "" for each in sizes) or tuple(array.numbers(1)) or None


def _ranges(array: _Message) -> list[tuple[int, ...]]:
    """With no upper bound, that is -1, which reads as a very large number."""
    return [(each.number(1), each.number(2)) for each in array.message(31).messages(1)]


def _usual_shape(array: _Message) -> list[int]:
    """The default shape. A range's default is its lower bound unless one was chosen, and a size of 1 proves little."""
    shape = array.numbers(1)
    for axis, (_, high) in enumerate(_ranges(array)[: len(shape)]):
        if shape[axis] <= 1:
            shape[axis] = min(high, _USUAL_LENGTH if axis or len(shape) == 1 else _USUAL_BATCH)
    return shape


def _varints(data: bytes) -> Iterator[int]:
    value = shift = 0
    for byte in data:
        value, shift = value | (byte & 0x7F) << shift, shift + 7
        if byte < 0x80:
            yield value
            value = shift = 0
