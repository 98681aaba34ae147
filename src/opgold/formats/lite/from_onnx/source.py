"""The ONNX side of a conversion: a checked graph with every shape known, whose nodes keep track of what was read."""

import math
from collections import defaultdict
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from opgold.errors import Unconvertible
from opgold.formats.lite.from_onnx.program import Shape
from opgold.formats.onnx.graphs import sorted_nodes
from opgold.formats.onnx.reading import constant_from, operator_of, opset_of, value_of
from opgold.worker.job import Tensors

_LARGEST_SHAPE_CONSTANT = 64  # elements; inference needs only the shape of anything larger


class Node:
    def __init__(self, proto: onnx.NodeProto) -> None:
        self.operator = operator_of(proto)
        self.inputs, self.outputs = list(proto.input), list(proto.output)
        self.label = f"{self.operator} {proto.name or ', '.join(proto.output)!r}"
        self._attributes = {each.name: value_of(each) for each in proto.attribute}
        self._read: set[str] = set()

    def attribute(self, name: str, default: Any = None) -> Any:
        self._read.add(name)
        return self._attributes.get(name, default)

    def insist(self, name: str, default: Any) -> None:
        """Refuse an attribute unless it has its default."""
        if (value := self.attribute(name, default)) != default:
            raise self.refusal(f"{name}={value} has no equivalent")

    def check_all_read(self) -> None:
        for name in sorted(self._attributes.keys() - self._read):
            raise self.refusal(f"the attribute {name} has no equivalent")
        if any(self.outputs[1:]):
            raise self.refusal("only its first output has an equivalent")

    def input(self, position: int) -> str | None:
        return (self.inputs[position] or None) if position < len(self.inputs) else None

    def refusal(self, reason: str) -> Unconvertible:
        return refusal(self.label, reason)


def refusal(what: str, reason: str) -> Unconvertible:
    return Unconvertible(f"opgold cannot convert {what} to TFLite or Circle: {reason}.")


class Source:
    def __init__(self, model: onnx.ModelProto, inputs: Tensors) -> None:
        graph = model.graph
        self.opset = opset_of(model, "TFLite or Circle")
        if graph.sparse_initializer:
            raise refusal("this model", "it has sparse initializers")
        self.constants = {
            each.name: numpy_helper.to_array(each) for each in graph.initializer if each.name not in inputs
        }
        self.inputs = {each.name: _fed(each.name, inputs) for each in graph.input if each.name not in self.constants}
        self.outputs = [each.name for each in graph.output]
        self.nodes = self._needed([Node(proto) for proto in sorted_nodes(graph)])
        self.readers: dict[str, list[Node]] = defaultdict(list)
        for node in self.nodes:
            for name in node.inputs:
                self.readers[name].append(node)
        self._model = model

    def only_reader(self, name: str) -> Node | None:
        """The node that takes this tensor as its first input, if nothing else needs the tensor."""
        readers = self.readers[name]
        return readers[0] if len(readers) == 1 and readers[0].inputs[0] == name and name not in self.outputs else None

    def infer_shapes(self) -> dict[str, Shape]:
        """Check the graph against the operators' definitions, on a copy without the weights."""
        small = {name: value for name, value in self.constants.items() if value.size <= _LARGEST_SHAPE_CONSTANT}
        small |= {name: value for name, value in self.constants.items() if value.dtype == np.int64}
        fed = {**self.inputs, **{name: value for name, value in self.constants.items() if name not in small}}
        made = {name for node in self.nodes for name in node.outputs if name}
        nodes = [node for node in sorted_nodes(self._model.graph) if made.intersection(node.output)]
        graph = helper.make_graph(
            nodes,
            "skeleton",
            [
                helper.make_tensor_value_info(n, helper.np_dtype_to_tensor_dtype(v.dtype), v.shape)
                for n, v in fed.items()
            ],
            [],
            [numpy_helper.from_array(value, name) for name, value in small.items()],
        )
        skeleton = helper.make_model(graph, opset_imports=self._model.opset_import)
        try:
            onnx.checker.check_model(skeleton)
            inferred = onnx.shape_inference.infer_shapes(skeleton, check_type=True, strict_mode=True)
        except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
            raise refusal("this model", f"it is not valid ONNX for these inputs: {str(error).strip()}") from error
        shapes = {name: value.shape for name, value in (self.inputs | self.constants).items()}
        for each in inferred.graph.value_info:
            dims = each.type.tensor_type.shape.dim
            if each.type.tensor_type.HasField("shape") and all(dim.dim_value > 0 for dim in dims):
                shapes[each.name] = tuple(dim.dim_value for dim in dims)
        return shapes

    def _needed(self, nodes: list[Node]) -> list[Node]:
        """The nodes that lead to an output. A Constant becomes one of the constants."""
        wanted, needed = set(self.outputs), []
        for node in reversed(nodes):
            if wanted.isdisjoint(node.outputs):
                continue
            if node.operator == "Constant":
                self.constants[node.outputs[0]] = _value_of(node)
            else:
                needed.append(node)
                wanted.update(name for name in node.inputs if name)
        return needed[::-1]


def _fed(name: str, inputs: Tensors) -> NDArray[Any]:
    value = inputs.get(name)
    if not isinstance(value, np.ndarray) or not math.prod(value.shape):
        raise refusal(f"the input {name!r}", "it must be given as a tensor with at least one element")
    if value.dtype.name not in ("float32", "uint8", "int8"):
        raise refusal(f"the input {name!r}", f"it is {value.dtype}, and only float32, uint8 and int8 are handled")
    return value


def _value_of(constant: Node) -> NDArray[Any]:
    if (value := constant_from(constant.attribute)) is None:
        raise constant.refusal("it is sparse or holds text")
    return value
