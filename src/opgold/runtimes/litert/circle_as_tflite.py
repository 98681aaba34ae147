"""Presents a Circle model to LiteRT, if it uses nothing that Circle added to TFLite's schema or reads differently."""

from __future__ import annotations

import struct
from collections.abc import Iterator

from opgold.formats.flatbuffer import Table
from opgold.formats.lite.file import FORMATS, OPERATOR_CODES, TENSOR_TYPES, LiteFile, scales_of
from opgold.worker.backend import Refused

_OWN_OPERATORS = {
    -2: "INSTANCE_NORM",
    -3: "BCQ_FULLY_CONNECTED",
    -4: "BCQ_GATHER",
    -5: "GRU",
    -6: "RMS_NORM",
    -7: "ROPE",
    -8: "RUN_MODEL",
    -9: "ATTENTION",
}
_SHUFFLED_FLOAT_WEIGHTS = 127
_HEAD_SIZE = 64  # keeps every constant aligned as it was
_ROOT_SLOTS = (1, 2, 4)  # operator codes, subgraphs and buffers


def as_tflite(file: LiteFile) -> bytes:
    for feature in _own_features(file):
        raise Refused(f"{file.label} uses {feature}, which Circle has and LiteRT lacks. Run it on onert or luci.")
    # Circle's version, 0, is not stored, so there is nothing to overwrite with TFLite's. But offsets are relative and
    # point forwards, so a new root in front of the file can use all that is in it.
    identifier, version = FORMATS["tflite"]
    slots_at, root_at = 8, 24
    head = struct.pack("<I4s7H2xiI", root_at, identifier, 14, 20, 4, 8, 12, 0, 16, root_at - slots_at, version)
    for slot in _ROOT_SLOTS:
        head += struct.pack("<I", _HEAD_SIZE + file.root.target(slot) - len(head))
    return head.ljust(_HEAD_SIZE, b"\0") + file.data


def _own_features(file: LiteFile) -> Iterator[str]:
    for code in file.codes:
        if code < 0 or 240 < code < 255:  # Circle's first schemas stored its own codes unsigned
            yield f"the operator {_OWN_OPERATORS.get(code if code < 0 else code - 256, code)}"
    if not all(map(file.root.target, _ROOT_SLOTS)) or any(each.scalar(1, "Q") > 1 for each in file.root.tables(4)):
        yield "a layout with its constants outside the FlatBuffer"
    for graph in file.root.tables(2):
        if graph.scalar(5, "b"):
            yield "channels-first data"
        for tensor in graph.tables(0):
            yield from _own_tensor_features(tensor)
        for operator in graph.tables(3):
            options, dense = operator.table(4), file.codes[operator.scalar(0, "I")] == OPERATOR_CODES["FULLY_CONNECTED"]
            if dense and options and options.scalar(1, "b") == _SHUFFLED_FLOAT_WEIGHTS:
                yield "shuffled float weights"


def _own_tensor_features(tensor: Table) -> Iterator[str]:
    kind, quantisation, where = tensor.scalar(1, "b"), tensor.table(4), f"in {tensor.text(3)!r}"
    if not 0 <= kind < len(TENSOR_TYPES):
        yield f"the tensor type {kind} {where}"
    elif TENSOR_TYPES[kind] in ("uint8", "int16") and len(scales_of(tensor)) > 1:
        yield f"{TENSOR_TYPES[kind]} with a scale for each channel {where}"
    if tensor.scalar(10, "b"):
        yield f"compression {where}"
    if quantisation and quantisation.scalar(4, "B") > 1:
        yield f"block quantisation {where}"
