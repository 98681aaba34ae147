"""An ONNX graph as values: tensors that Q/DQ pairs and Casts only hold in another form count as one."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import ml_dtypes
import numpy as np
import onnx
from onnx import NodeProto, numpy_helper

from opgold.formats.onnx.graphs import attribute, fed_inputs, in_order, names_read
from opgold.formats.onnx.operations import element_types
from opgold.formats.onnx.reading import constant_from
from opgold.golden.arithmetic import SELECTING
from opgold.golden.compare import Array
from opgold.golden.tolerance import PRECISIONS
from opgold.suite.inputs import is_float

# Where an operator on integers has the scale of its result. The zero point follows it.
_RESULT_SCALE = {
    "QuantizeLinear": 1,
    "QLinearConcat": 0,
    **dict.fromkeys(("QLinearSigmoid", "QLinearLeakyRelu", "QLinearSoftmax"), 3),
    **dict.fromkeys(("QLinearAveragePool", "QLinearGlobalAveragePool"), 3),
    **dict.fromkeys(("QLinearConv", "QLinearMatMul", "QLinearAdd", "QLinearMul"), 6),
    **dict.fromkeys(("QGemm", "QLinearWhere"), 7),
}
# And where it has each operand, with the scale and the zero point after it.
_OPERANDS = {"DequantizeLinear": (0,), **dict.fromkeys(("QLinearConv", "QLinearMatMul", "QLinearAdd", "QGemm"), (0, 3))}
ON_BARE_INTEGERS = ("MatMulInteger", "ConvInteger")  # a later Mul applies the scales


@dataclass(frozen=True, eq=False)
class Quantiser:
    names: tuple[str, ...]  # of its scale, and of its zero point if it has one
    scale: Array
    zero: Array
    axis: int = 1
    domain: str = ""

    def bounds(self, like: Array) -> tuple[Array, Array]:
        """The least and the greatest value that it can hold."""
        limits = _integer_limits(self.zero.dtype)
        return self.real(np.array(limits[0]), like), self.real(np.array(limits[1]), like)

    def real(self, steps: Array, like: Array) -> Array:
        scale, zero = self._spread(self.scale, like), self._spread(self.zero, like)
        return np.asarray((steps.astype(np.float32) - zero) * scale)

    def steps(self, values: Array) -> Array:
        return np.asarray(np.rint(values / self._spread(self.scale, values)) + self._spread(self.zero, values))

    def round_trip(self, values: Array) -> Array:
        scale = self._spread(self.scale, values)
        return np.asarray(np.clip(np.rint(values / scale) * scale, *self.bounds(values)))

    def _spread(self, each: Array, like: Array) -> Array:
        shape = [-1 if axis == self.axis % like.ndim else 1 for axis in range(like.ndim)] if each.size > 1 else []
        return each.astype(np.float32).reshape(shape)


@dataclass(frozen=True)
class Blocks:
    """How weights are quantised that have a scale for each block, in the words of ONNX Runtime's quantiser."""

    bits: int
    block_size: int
    is_symmetric: bool
    accuracy_level: int | None
    as_qdq: bool


@dataclass(eq=False)
class Value:
    root: str  # the tensor that its node writes
    maker: NodeProto | None  # None for an input of the graph
    dtype: np.dtype[Any] | None  # of the root, or of its real values if that is quantised
    held: str  # its coarsest form
    path: list[NodeProto] = field(default_factory=list)  # from the root to that
    quantiser: Quantiser | None = None
    narrow: str | None = None  # the 16-bit float that it is held in
    names: list[str] = field(default_factory=list)
    readers: list[NodeProto] = field(default_factory=list)

    @property
    def is_real(self) -> bool:
        """As far as the graph tells."""
        return self.dtype is None or is_float(self.dtype)


class Graph:
    def __init__(self, model: onnx.ModelProto) -> None:
        self.model = model
        self.nodes = [node for node, _ in in_order([(node, names_read(node)) for node in model.graph.node])]
        self.makers = {name: node for node in self.nodes for name in node.output}
        self._stored = {tensor.name: tensor for tensor in model.graph.initializer}
        self.types = element_types(model, self.nodes)
        self.quantisers = self._find_quantisers()
        self.values: dict[str, Value] = {}  # by each of their names. Constants are left out.
        for declared in fed_inputs(model.graph):
            self._begin(declared.name, None)
        paths: dict[str, list[NodeProto]] = defaultdict(list)
        for node in self.nodes:
            if self._only_recodes(node):
                paths[node.output[0]] = [*paths[node.input[0]], node]
                self._extend(self.values[node.input[0]], node.output[0], paths[node.output[0]])
            elif read := self.operands(node):
                for value in read:
                    value.readers.append(node)
                for name in filter(None, node.output):
                    self._begin(name, node)
        self.outputs = {self.values.get(declared.name) for declared in model.graph.output}

    def operands(self, node: NodeProto) -> list[Value]:
        return list(dict.fromkeys(self.values[name] for name in names_read(node) if name in self.values))

    def feeding(self, names: Iterable[str]) -> set[Value]:
        """These values, and all that they are made from."""
        found = {self.values[name] for name in names if name in self.values}
        for node in reversed(self.nodes):
            if any(self.values.get(name) in found for name in node.output):
                found.update(self.operands(node))
        return found

    def constant(self, name: str) -> Array | None:
        """As it is stored, with no Cast or DequantizeLinear applied."""
        if name in self._stored:
            return numpy_helper.to_array(self._stored[name])
        node = self.makers.get(name)
        if node is None or node.op_type not in ("Constant", "Identity"):
            return None
        return self.constant(node.input[0]) if node.input else constant_from(lambda key: attribute(node, key))

    def weights(self, node: NodeProto) -> list[tuple[Array, Quantiser | None]]:
        """The real values of its constant operands, each with its quantiser."""
        settings = {name for each in (*node.input, *node.output) for name in self._settings(each)}
        found = (self._weight(name) for name in node.input if name not in settings and name not in self.values)
        return [each for each in found if each]

    def blocks(self, node: NodeProto) -> Blocks | None:
        if node.op_type == "MatMulNBits":
            size, level = attribute(node, "block_size"), attribute(node, "accuracy_level")
            return Blocks(attribute(node, "bits", 4), size, not any(node.input[3:4]), level, as_qdq=False)
        for maker in (self.makers[name] for name in node.input if name in self.makers and name not in self.values):
            size = maker.op_type == "DequantizeLinear" and attribute(maker, "block_size", 0)
            if size and (dtype := self.types.get(maker.input[0])) is not None and "int" in dtype.name:
                low, high = _integer_limits(dtype)
                return Blocks((high - low).bit_length(), size, not any(maker.input[2:3]), None, as_qdq=True)
        return None

    def _settings(self, name: str) -> tuple[str, ...]:
        return self.quantisers[name].names if name in self.quantisers else ()

    def _weight(self, name: str) -> tuple[Array, Quantiser | None] | None:
        quantiser, node = self.quantisers.get(name), self.makers.get(name)
        if node and node.op_type in ("Cast", "DequantizeLinear", "QuantizeLinear"):
            source = self._weight(node.input[0])
            quantises = source and quantiser and node.op_type == "QuantizeLinear"
            return (quantiser.round_trip(source[0]), quantiser) if quantises and source and quantiser else source
        if (stored := self.constant(name)) is None:
            return None
        if quantiser:
            return quantiser.real(stored, stored), quantiser
        return (stored, None) if is_float(stored.dtype) else None

    def _find_quantisers(self) -> dict[str, Quantiser]:
        """For each tensor of integers that stands for real values at a constant scale."""
        found: dict[str, Quantiser] = {}

        def note(tensor: str, node: NodeProto, settings: Sequence[str], axis: int) -> None:
            names = tuple(filter(None, settings[:2]))
            arrays = [each for each in map(self.constant, names) if each is not None]
            if tensor in found or not names or len(arrays) < len(names) or attribute(node, "block_size", 0):
                return
            zero = arrays[1] if names[1:] else np.zeros((), self.types.get(tensor, np.uint8))
            if "int" in zero.dtype.name:
                domain = node.domain if node.op_type.endswith("uantizeLinear") else ""
                found[tensor] = Quantiser(names, arrays[0], zero, axis, domain)

        for node in self.nodes:
            kind = node.op_type
            by_rows = kind in ("QLinearConv", "ConvInteger") or (kind == "QGemm" and attribute(node, "transB", 0))
            axis = attribute(node, "axis", 1) if kind.endswith("uantizeLinear") else 0 if by_rows else -1
            for at in _OPERANDS.get(kind, ()):
                note(node.input[at], node, node.input[at + 1 :], axis)
            if kind == "Gather" and node.input[0].endswith("_quantized"):
                note(node.input[0], node, _settings_named_after(node.input[0]), axis)
            if kind in _RESULT_SCALE:
                note(node.output[0], node, node.input[_RESULT_SCALE[kind] :], axis)
            elif kind in ON_BARE_INTEGERS:
                note(node.input[1], node, [_settings_named_after(node.input[1])[0], *node.input[3:]], axis)
            elif kind in SELECTING and node.input[0] in found and found[node.input[0]].scale.size == 1:
                found.setdefault(node.output[0], found[node.input[0]])
        return found

    def _only_recodes(self, node: NodeProto) -> bool:
        if not node.input or node.input[0] not in self.values:
            return False
        if node.op_type == "Cast":
            sides = (self.types.get(name) for name in (node.input[0], node.output[0]))
            return all(dtype is not None and is_float(dtype) for dtype in sides)
        integers = {"QuantizeLinear": node.output[0], "DequantizeLinear": node.input[0]}.get(node.op_type)
        return node.op_type == "Identity" or integers in self.quantisers

    def _begin(self, name: str, maker: NodeProto | None) -> None:
        quantiser = self.quantisers.get(name)
        dtype = quantiser.scale.dtype if quantiser else self.types.get(name)
        self._extend(Value(name, maker, dtype, name), name, [])

    def _extend(self, value: Value, name: str, path: list[NodeProto]) -> None:
        self.values[name] = value
        value.names.append(name)
        if value.quantiser:
            return
        dtype = self.types.get(name)
        if name in self.quantisers:
            value.held, value.path, value.quantiser = name, path, self.quantisers[name]
            value.dtype = value.dtype or value.quantiser.scale.dtype
        elif not value.narrow and dtype is not None and dtype.itemsize == 2 and dtype.name in PRECISIONS:
            value.held, value.path, value.narrow = name, path, dtype.name


def label(node: NodeProto) -> str:
    """A node that has no name goes by that of its first output."""
    return str(node.name or node.output[0])


def _settings_named_after(weights: str) -> list[str]:
    """What ONNX Runtime's quantiser calls their scale and zero point."""
    return [weights.removesuffix("_quantized") + ending for ending in ("_scale", "_zero_point")]


def _integer_limits(dtype: np.dtype[Any]) -> tuple[int, int]:
    limits = ml_dtypes.iinfo(dtype)  # type: ignore[no-untyped-call]
    return int(limits.min), int(limits.max)
