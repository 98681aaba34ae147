"""Writes a program as a FlatBuffer. The numbers are the slots and codes of TFLite's schema.fbs, which Circle keeps."""

from collections.abc import Sequence
from typing import Any

import flatbuffers
import numpy as np

from opgold.errors import Unconvertible
from opgold.formats.lite.file import FORMATS, OPERATOR_CODES, TENSOR_TYPES
from opgold.formats.lite.from_onnx.program import Operator, Program, Tensor

_LARGEST_FILE = 2**31 - 1
_ALIGNMENT = 16  # of constants, which kernels read in place with vector instructions
_ENUMS = {"padding": ("SAME", "VALID"), "activation": ("NONE", "RELU", "RELU_N1_TO_1", "RELU6")}
_FIELD_KINDS = {"padding": "Int8", "activation": "Int8", "output_type": "Int8", "keep_dims": "Bool"}
_FIELD_KINDS |= dict.fromkeys(("alpha", "beta"), "Float32")
_WINDOW = "padding", "stride_w", "stride_h"
_POOL = 5, (*_WINDOW, "filter_w", "filter_h")
# The type of each operator's options, and their fields in slot order.
_OPTIONS: dict[str, tuple[int, tuple[str, ...]]] = {
    "ADD": (11, ("activation",)),
    "ARG_MAX": (40, ("output_type",)),
    "AVERAGE_POOL_2D": _POOL,
    "CONCATENATION": (10, ("axis",)),
    "CONV_2D": (1, (*_WINDOW, "activation", "dilation_w", "dilation_h")),
    "DEPTHWISE_CONV_2D": (2, (*_WINDOW, "multiplier", "activation", "dilation_w", "dilation_h")),
    "DIV": (29, ("activation",)),
    "FULLY_CONNECTED": (8, ("activation",)),
    "LEAKY_RELU": (75, ("alpha",)),
    "MAX_POOL_2D": _POOL,
    "MEAN": (27, ("keep_dims",)),
    "MUL": (21, ("activation",)),
    "PAD": (22, ()),
    "PADV2": (43, ()),
    "SOFTMAX": (9, ("beta",)),
    "SUB": (28, ("activation",)),
    "TRANSPOSE": (26, ()),
}
# The version that brought each int8 kernel, where it is not 2.
_INT8_VERSIONS = {"CONV_2D": 3, "DEPTHWISE_CONV_2D": 3, "FULLY_CONNECTED": 4}
_INT8_VERSIONS |= dict.fromkeys(("QUANTIZE", "RELU_N1_TO_1", "RESHAPE"), 1)


def pack(program: Program, format: str) -> bytes:
    used = (tensor for operator in program.operators for tensor in (*operator.inputs, operator.output))
    index = {tensor: number for number, tensor in enumerate(dict.fromkeys((*program.inputs, *used)))}
    stored = {tensor: tensor.data for tensor in index if tensor.data is not None}
    size = sum(data.nbytes for data in stored.values()) + 512 * len(index) + 1024
    if size > _LARGEST_FILE:
        raise Unconvertible(f"A {format} file holds at most 2 GiB, and this model needs {size / 2**30:.1f} GiB.")
    out = _Writer(size)
    buffers = [out.table({}), *(out.table({0: out.blob(data)}) for data in stored.values())]  # 0 means no data
    buffer_of = {tensor: number for number, tensor in enumerate(stored, 1)}
    codes = list(dict.fromkeys(map(_code, program.operators)))
    subgraph = out.table(
        {
            0: out.tables([_tensor(out, tensor, number, buffer_of.get(tensor, 0)) for tensor, number in index.items()]),
            1: out.vector([index[tensor] for tensor in program.inputs]),
            2: out.vector([index[tensor] for tensor in program.outputs]),
            3: out.tables([_operator(out, each, codes.index(_code(each)), index) for each in program.operators]),
            4: out.text("main"),
        }
    )
    code_tables = [out.table({0: ("Int8", code), 2: ("Int32", version), 3: ("Int32", code)}) for code, version in codes]
    identifier, version = FORMATS[format]
    root = out.table(
        {
            0: ("Uint32", version),
            1: out.tables(code_tables),
            2: out.tables([subgraph]),
            3: out.text("Converted from ONNX by opgold"),
            4: out.tables(buffers),
        }
    )
    out.builder.Finish(root, identifier)
    return bytes(memoryview(out.builder.Bytes)[out.builder.Head() :])


def _code(operator: Operator) -> tuple[int, int]:
    """The operator's code, and the version of it that a runtime must have."""
    dilated = (operator.options.get("dilation_w", 1), operator.options.get("dilation_h", 1)) != (1, 1)
    if operator.inputs[0].dtype == "int8":
        version = _INT8_VERSIONS.get(operator.name, 2)
    else:
        version = 2 if dilated and operator.name == "DEPTHWISE_CONV_2D" else 1
    return OPERATOR_CODES[operator.name], version


def _tensor(out: "_Writer", tensor: Tensor, number: int, buffer: int) -> int:
    fields: dict[int, Any] = {
        0: out.vector(tensor.shape),
        1: ("Int8", TENSOR_TYPES.index(tensor.dtype)),
        2: ("Uint32", buffer),
        3: out.text(tensor.name or f"opgold:{number}"),
    }
    if grid := tensor.quantisation:
        scales, zeros = out.vector(grid.scales, "<f4"), out.vector(grid.zeros, "<i8")
        fields[4] = out.table({2: scales, 3: zeros, 6: ("Int32", grid.axis)})
    return out.table(fields)


def _operator(out: "_Writer", operator: Operator, code: int, index: dict[Tensor, int]) -> int:
    fields: dict[int, Any] = {
        0: ("Uint32", code),
        1: out.vector([index[tensor] for tensor in operator.inputs]),
        2: out.vector([index[operator.output]]),
    }
    if operator.name in _OPTIONS:
        kind, names = _OPTIONS[operator.name]
        values = {name: _ENUMS[name].index(v) if name in _ENUMS else v for name, v in operator.options.items()}
        fields[3] = "Uint8", kind
        fields[4] = out.table({slot: (_FIELD_KINDS.get(n, "Int32"), values[n]) for slot, n in enumerate(names)})
    return out.table(fields)


class _Writer:
    def __init__(self, size: int) -> None:
        self.builder: Any = flatbuffers.Builder(size)

    def table(self, fields: dict[int, Any]) -> int:
        """Each field is the offset of something already written, or a scalar as (kind, value)."""
        self.builder.StartObject(max(fields, default=-1) + 1)
        for slot, field in fields.items():
            kind, value = field if isinstance(field, tuple) else ("UOffsetTRelative", field)
            getattr(self.builder, f"Prepend{kind}Slot")(slot, value, None)
        return int(self.builder.EndObject())

    def tables(self, offsets: Sequence[int]) -> int:
        self.builder.StartVector(4, len(offsets), 4)
        for offset in reversed(offsets):
            self.builder.PrependUOffsetTRelative(offset)
        return int(self.builder.EndVector())

    def vector(self, values: Sequence[float], dtype: str = "<i4") -> int:
        return int(self.builder.CreateNumpyVector(np.array(values, dtype)))

    def blob(self, data: np.ndarray[Any, Any]) -> int:
        self.builder.Prep(_ALIGNMENT, data.nbytes)
        return int(self.builder.CreateByteVector(data.tobytes()))

    def text(self, text: str) -> int:
        return int(self.builder.CreateString(text))
