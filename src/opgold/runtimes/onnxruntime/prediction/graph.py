"""A graph as a provider's checks see it: each node with the types, shapes and constants around it."""

from __future__ import annotations

from collections.abc import Collection
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

Shape = tuple["int | None", ...]  # None for a dynamic size


@dataclass(eq=False)
class Value:
    name: str
    type: int = TensorProto.UNDEFINED
    shape: Shape | None = None  # None if even the rank is unknown
    tensor: TensorProto | None = None  # for a constant; a large one has no data
    producer: Node | None = None
    consumers: list[Node] = field(default_factory=list)
    is_output: bool = False
    external: bool = False  # whether the provider finds it still in a file beside the model
    quantisation: tuple[Value, Value | None] | None = None  # its scale and zero point, within a quantised node

    @property
    def constant(self) -> bool:
        return self.tensor is not None

    @property
    def static(self) -> bool:
        return self.shape is not None and None not in self.shape

    @property
    def dims(self) -> Shape:
        return self.shape or ()

    @property
    def numbers(self) -> list[Any]:
        """A small constant's elements."""
        if self.tensor is None or self.tensor.data_location == TensorProto.EXTERNAL:
            return []
        return list(np.ravel(numpy_helper.to_array(self.tensor)).tolist())


@dataclass(eq=False)
class Node:
    name: str
    operator: str
    domain: str
    opset: int
    attributes: dict[str, Any]
    inputs: list[Value | None]  # None for an optional one that is left out
    outputs: list[Value]
    reads: list[Value]  # its inputs, and what its subgraphs take from outside

    def input(self, index: int) -> Value | None:
        return self.inputs[index] if index < len(self.inputs) else None

    @property
    def given(self) -> list[Value]:
        return [value for value in self.inputs if value]

    @property
    def x(self) -> Value:
        return self.given[0]

    def dims(self, index: int) -> Shape:
        value = self.input(index)
        return value.dims if value else ()

    def numbers(self, index: int) -> list[Any]:
        value = self.input(index)
        return value.numbers if value else []


def read_graph(model: onnx.ModelProto, inferred: onnx.GraphProto, external: Collection[str]) -> list[Node]:
    """The nodes in order. `inferred` has the type of every value among its inputs and outputs."""
    graph = model.graph
    values = {each.name: _value(each) for each in (*inferred.input, *inferred.output)}
    # An initializer that is also an input can be overridden, and is then no constant.
    overridable = {each.name for each in graph.input} if model.ir_version >= 4 else set()
    for tensor in graph.initializer:
        if tensor.name not in overridable:
            values[tensor.name] = Value(tensor.name, tensor.data_type, tuple(tensor.dims), _copy(tensor))
    opsets = {each.domain: each.version for each in model.opset_import}
    nodes = []
    for proto in graph.node:
        inputs = [values.setdefault(name, Value(name)) if name else None for name in proto.input]
        outputs = [values.setdefault(name, Value(name)) for name in proto.output if name]
        reads = [values[name] for name in dict.fromkeys(_names_read(proto)) if name in values]
        attributes = {each.name: _attribute(each) for each in proto.attribute if not each.HasField("g")}
        name, opset = proto.name or outputs[0].name, opsets.get(proto.domain, 1)
        nodes.append(
            node := Node(name, proto.op_type, proto.domain or "ai.onnx", opset, attributes, inputs, outputs, reads)
        )
        for value in reads:
            value.consumers.append(node)
        for value in outputs:
            value.producer = node
    for each in graph.output:
        values[each.name].is_output = True
    for name in values.keys() & external:
        values[name].external = True
    return nodes


def _value(info: onnx.ValueInfoProto) -> Value:
    tensor = info.type.tensor_type
    sizes = (dim.dim_value if dim.HasField("dim_value") and dim.dim_value >= 0 else None for dim in tensor.shape.dim)
    return Value(info.name, tensor.elem_type, tuple(sizes) if tensor.HasField("shape") else None)


def _copy(tensor: TensorProto) -> TensorProto:
    """A part of a message would keep the whole model in memory."""
    return deepcopy(tensor)


def _attribute(attribute: onnx.AttributeProto) -> Any:
    value = helper.get_attribute_value(attribute)
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def _names_read(node: onnx.NodeProto) -> list[str]:
    bodies = [each.g for each in node.attribute if each.HasField("g")]
    inner = (name for body in bodies for each in body.node for name in _names_read(each))
    return [*node.input, *inner, *(each.name for body in bodies for each in body.output)]
