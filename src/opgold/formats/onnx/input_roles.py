"""Reads from a graph what each input is for, so that made-up values for it are valid ones."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

import onnx

from opgold.formats.onnx.graphs import all_nodes, attribute, subgraphs
from opgold.formats.ports import Roles

# These hand their first input on with its values unchanged.
_CARRYING = {
    *("Cast", "Expand", "Flatten", "Gather", "Identity", "Pad", "Reshape", "Slice", "Split", "Squeeze", "Tile"),
    *("Transpose", "Unsqueeze"),
}
_BLIND = {"Shape", "Size"}
# Any small whole number is valid for these, in whichever place.
_TAKING_ANY = {
    *("Abs", "Add", "ArgMax", "ArgMin", "BitwiseAnd", "BitwiseNot", "BitwiseOr", "BitwiseXor", "Clip", "Concat"),
    *("Div", "Equal", "Gemm", "Greater", "GreaterOrEqual", "Less", "LessOrEqual", "MatMul", "Max", "Min", "Mod"),
    *("Mul", "Neg", "Relu", "Sign", "Sub", "Sum", "Where"),
}
_LOOKUPS = {"Gather", "GatherElements", "Scatter", "ScatterElements"}
_ORDERING = {"Greater", "GreaterOrEqual", "Less", "LessOrEqual"}
_RECURRENT = {"GRU", "LSTM", "RNN"}
_SEQUENCE_LENGTHS = 4  # their place among a recurrent node's inputs


class InputRoles(Roles):
    def __init__(self, graph: onnx.GraphProto) -> None:
        self._graph = graph
        self._readers: dict[str, list[tuple[onnx.NodeProto, int]]] = defaultdict(list)
        self._makers: dict[str, onnx.NodeProto] = {}
        for node in all_nodes(graph):
            self._makers |= dict.fromkeys(node.output, node)
            for place, name in enumerate(node.input):
                self._readers[name].append((node, place))

    def table_size(self, name: str) -> int | None:
        """The rows of the smallest table that the input indexes, if all their sizes are known."""
        sizes = [
            self._size(node.input[0], attribute(node, "axis", 0))
            for node, place in self._uses(name)
            if node.op_type in _LOOKUPS and place == 1
        ]
        return min(size or 1 for size in sizes) if sizes else None

    def is_length(self, name: str) -> bool:
        """Whether it says how much of a padded sequence is real."""
        for node, place in self._uses(name):
            if node.op_type in _RECURRENT and place == _SEQUENCE_LENGTHS:
                return True
            if node.op_type in _ORDERING and any(self._origin(each) == "Range" for each in node.input):
                return True
        return False

    def is_divisor(self, name: str) -> bool:
        return any(node.op_type in ("Div", "Mod") and place == 1 for node, place in self._uses(name))

    def must_be_positive(self, name: str) -> bool:
        return any(
            node.op_type in ("Log", "Sqrt", "ReduceLogSum")
            or (node.op_type, place) in (("BatchNormalization", 4), ("QuantizeLinear", 1), ("DequantizeLinear", 1))
            for node, place in self._uses(name)
        )

    def is_plain_number(self, name: str) -> bool:
        """Whether nothing made from it is ever taken for an index, a size or an axis."""
        seen, waiting = {name}, [name]
        while waiting:
            for node, place in self._readers[waiting.pop()]:
                if node.op_type in _BLIND:
                    continue
                as_data = place == 0 and (node.op_type in _CARRYING or node.op_type.startswith("Reduce"))
                if node.domain or not (as_data or node.op_type in _TAKING_ANY):
                    return False
                waiting += set(node.output) - seen
                seen.update(node.output)
        return True

    def forced_size(self, name: str, axis: int, rank: int) -> int | None:
        """The one size of a symbolic axis that the weights of the first layer accept."""
        for node, place in self._readers[name]:
            if place == 0 and len(node.input) > 1:
                if node.op_type == "Conv" and axis == 1 and (channels := self._size(node.input[1], 1)):
                    return channels * int(attribute(node, "group", 1))
                if node.op_type == "MatMul" and axis == rank - 1:
                    return self._size(node.input[1], -2)
        return None

    def _uses(self, name: str) -> Iterator[tuple[onnx.NodeProto, int]]:
        """Each node that sees the input's own values, however they were rearranged on the way."""
        seen, waiting = {name}, [name]
        while waiting:
            for node, place in self._readers[waiting.pop()]:
                if node.op_type == "Concat" or (node.op_type in _CARRYING and place == 0):
                    waiting += set(node.output) - seen
                    seen.update(node.output)
                else:
                    yield node, place

    def _origin(self, name: str) -> str | None:
        for _ in range(len(self._makers)):  # bounded, since a damaged graph may have a cycle
            node = self._makers.get(name)
            if node is None or node.op_type not in _CARRYING or not node.input:
                return node and node.op_type
            name = node.input[0]
        return None

    def _size(self, name: str, axis: int) -> int | None:
        maker = self._makers.get(name)
        if maker and maker.op_type in ("Cast", "DequantizeLinear", "Identity") and maker.input:
            name = maker.input[0]
        shape = self._shapes.get(name, [])
        return (shape[axis] or None) if -len(shape) <= axis < len(shape) else None

    @cached_property
    def _shapes(self) -> dict[str, list[int]]:
        """Zero stands for a size that is not known."""
        shapes = {}
        for graph in (self._graph, *(body for node in all_nodes(self._graph) for body in subgraphs(node))):
            for value in (*graph.input, *graph.value_info):
                shapes[value.name] = [max(dim.dim_value, 0) for dim in value.type.tensor_type.shape.dim]
            shapes |= {tensor.name: list(tensor.dims) for tensor in graph.initializer}
        for name, node in self._makers.items():
            if node.op_type == "Constant" and isinstance(constant := attribute(node, "value"), onnx.TensorProto):
                shapes[name] = list(constant.dims)
        return shapes
