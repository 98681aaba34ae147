"""Reads the outline of an .ort file as an ONNX graph without weights, and checks on the way that the file is whole.

The numbers are the slots and codes of ONNX Runtime's ort.fbs.
"""

import struct
from pathlib import Path

import onnx

from opgold.errors import BadInput
from opgold.formats.flatbuffer import Table
from opgold.worker.job import Artifact

_IDENTIFIER = b"ORTM"
_TENSOR, _SEQUENCE, _MAP = 1, 2, 3
_SIZE, _SYMBOL = 1, 2


def read_graph(model: Artifact) -> onnx.GraphProto:
    data, label = model.read(), Path(model.path).name if model.path else "The model"
    if data[4:8] != _IDENTIFIER:
        raise BadInput(
            f"{label} is not an .ort model: it lacks the identifier {_IDENTIFIER.decode()}. "
            "If it is an ONNX model, give it the ending .onnx. If not, export or download it again."
        )
    try:
        root = Table.root(data)
        root.span(0)  # the format's version, which is written first and so lies last
        return _graph(_needed(_needed(root, 1), 7))
    except (struct.error, LookupError, ValueError, RecursionError):
        raise BadInput(
            f"{label} is a truncated or damaged .ort model: it refers to data that its {len(data):,} bytes do not "
            "hold. Export or download it again."
        ) from None


def _needed(table: Table, slot: int) -> Table:
    if (found := table.table(slot)) is None:
        raise LookupError(slot)
    return found


def _graph(graph: Table) -> onnx.GraphProto:
    values = {
        each.text(0): onnx.ValueInfoProto(name=each.text(0), type=_type(each.table(2))) for each in graph.tables(1)
    }
    return onnx.GraphProto(
        node=map(_node, graph.tables(2)),
        initializer=map(_weight, graph.tables(0)),
        input=[values[name] for name in graph.texts(5)],
        output=[values[name] for name in graph.texts(6)],
        value_info=values.values(),
    )


def _weight(tensor: Table) -> onnx.TensorProto:
    tensor.span(4)
    return onnx.TensorProto(name=tensor.text(0), dims=tensor.numbers(2, "q"), data_type=tensor.scalar(3, "i"))


def _node(node: Table) -> onnx.NodeProto:
    made = onnx.NodeProto(op_type=node.text(5), domain=node.text(2), input=node.texts(8), output=node.texts(9))
    for each in node.tables(10):
        if (kind := each.scalar(2, "i")) == onnx.AttributeProto.INT:
            made.attribute.add(name=each.text(0), type=kind, i=each.scalar(4, "q"))
        elif kind == onnx.AttributeProto.STRING:
            made.attribute.add(name=each.text(0), type=kind, s=each.text(5).encode())
        elif kind == onnx.AttributeProto.GRAPH:
            made.attribute.add(name=each.text(0), type=kind, g=_graph(_needed(each, 7)))
    return made


def _type(info: Table | None) -> onnx.TypeProto:
    made, kind = onnx.TypeProto(), info.scalar(1, "B") if info else 0
    if info and kind == _SEQUENCE:
        made.sequence_type.elem_type.CopyFrom(_type(_needed(info, 2).table(0)))
    elif info and kind == _MAP:
        made.map_type.value_type.CopyFrom(_type(_needed(info, 2).table(1)))
    elif info and kind == _TENSOR:
        tensor = _needed(info, 2)
        made.tensor_type.elem_type = tensor.scalar(0, "i")
        if shape := tensor.table(1):
            made.tensor_type.shape.SetInParent()
            made.tensor_type.shape.dim.extend(_dimension(each.table(0)) for each in shape.tables(0))
    return made


def _dimension(value: Table | None) -> onnx.TensorShapeProto.Dimension:
    kind = value.scalar(0, "b") if value else 0
    return onnx.TensorShapeProto.Dimension(
        dim_value=value.scalar(1, "q") if value and kind == _SIZE else None,
        dim_param=value.text(2) if value and kind == _SYMBOL else None,
    )
