"""Pairs the values of a shipped model with the original's. The nodes between such pairs make up a layer."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from onnx import NodeProto

from opgold.accuracy.graph import Blocks, Graph, Value, label
from opgold.formats.onnx.graphs import attribute
from opgold.golden.arithmetic import SELECTING
from opgold.golden.compare import Array

_SUFFIX = re.compile(r"(_quantized|_quant|_QuantizeLinear_Input)$")
_WEIGHTED = ("Conv", "ConvTranspose", "Gemm", "MatMul")
_ACTIVATIONS = ("Relu", "Clip")
_FOLDED = (*_ACTIVATIONS, "BatchNormalization", "Dropout")  # into the node before them, by optimisers and quantisers
_ON_THE_WAY_TO_SOFTMAX = ("Add", "Where", "Expand", "Reshape", "Slice", "Unsqueeze", "Cast", "Mul", "Div", "Max")
_MASKED = -1e3  # below it a score stands for minus infinity, however far below


@dataclass(frozen=True, eq=False)
class Layer:
    original: Value  # what it gives, in each model
    shipped: Value
    nodes: list[NodeProto]  # in the original
    shipped_nodes: list[NodeProto]
    inputs: list[tuple[Value, Value]]  # in the original, and in the shipped model
    bounds: tuple[float, float] | None  # of the Relu or Clip that alone reads it
    is_masked: bool  # it holds attention scores, or their mask
    blocks: Blocks | None  # if its weights alone are quantised, in blocks

    @cached_property
    def node(self) -> NodeProto:
        """The one that it is named after."""
        weighted = [node for node in self.nodes if node.op_type in _WEIGHTED]
        return (weighted or [node for node in self.nodes if node.op_type not in _FOLDED] or self.nodes)[-1]

    @property
    def name(self) -> str:
        return label(self.node)

    @cached_property
    def moved_value(self) -> Value | None:
        """Its one input, if it only moves that about and holds it in the same way, as a Reshape or a MaxPool may."""
        if len(self.inputs) != 1 or any(node.op_type not in SELECTING for node in self.nodes):
            return None
        (ours, theirs), own = self.inputs[0], self.shipped
        if theirs.quantiser and own.quantiser:
            return ours if np.allclose(theirs.quantiser.scale.max(), own.quantiser.scale.max(), atol=0) else None
        return ours if (theirs.quantiser, theirs.narrow) == (own.quantiser, own.narrow) else None

    def what_counts(self, got: Array, want: Array) -> tuple[Array, Array]:
        """Without the differences that the next node is sure to remove."""
        if self.bounds:
            return np.clip(got, *self.bounds), np.clip(want, *self.bounds)
        if self.is_masked and (masked := (got < _MASKED) & (want < _MASKED)).any():
            return np.where(masked, 0, got), np.where(masked, 0, want)
        return got, want


def pair_values(original: Graph, shipped: Graph, inputs: Mapping[str, str]) -> dict[Value, Value]:
    """The original's value for each of the shipped model's that has one. `inputs` gives the shipped name of each."""
    pairs = {
        shipped.values[theirs]: original.values[ours] for ours, theirs in inputs.items() if ours in original.values
    }
    for node in shipped.nodes:
        for index, name in enumerate(node.output):
            if (value := shipped.values.get(name)) is None or value.maker is not node:
                continue
            named, twins = _by_name(value, original), _twins(node, shipped, original, pairs)
            placed = [original.values[twin.output[index]] for twin in twins if any(twin.output[index : index + 1])]
            # A name can mislead, where both models number their tensors.
            if named and (not placed or any(named in _folded_into(each, original) for each in placed)):
                # The quantiser's QOperator format lets a range do a Relu's work, under the name of what went in.
                pairs[value] = _past_folded(named, value, original, _ACTIVATIONS) if value.quantiser else named
            elif placed := [each for each in placed if each not in pairs.values()]:
                pairs[value] = _past_folded(_likeliest(placed, node, shipped, original), value, original, _FOLDED)
    latest = {ours: theirs for theirs, ours in pairs.items()}
    return {theirs: ours for ours, theirs in latest.items()}


def line_up(original: Graph, shipped: Graph, pairs: Mapping[Value, Value]) -> list[Layer]:
    """In the original's order."""
    counterpart, masked = {ours: theirs for theirs, ours in pairs.items()}, _masked(original)
    layers = []
    for ours in dict.fromkeys(original.values.values()):
        if ours.maker and ours in counterpart:
            nodes, read = _back_from(ours, original, counterpart)
            theirs = _back_from(counterpart[ours], shipped, pairs)[0]
            inputs = [(each, counterpart[each]) for each in read]
            bounds, blocks = _bounds(ours, original), next(filter(None, map(shipped.blocks, theirs)), None)
            layers.append(Layer(ours, counterpart[ours], nodes, theirs, inputs, bounds, ours in masked, blocks))
    return layers


def _by_name(value: Value, original: Graph) -> Value | None:
    names = (*value.names, *(_SUFFIX.sub("", name) for name in value.names if value.quantiser))
    found = (original.values[name] for name in names if name in original.values)
    return next((each for each in found if each.maker), None)


def _twins(node: NodeProto, shipped: Graph, original: Graph, pairs: Mapping[Value, Value]) -> list[NodeProto]:
    """The original's nodes that do the same to the same values."""
    operands = [pairs.get(each) for each in shipped.operands(node)]
    readers = operands[0].readers if operands[0] else []
    return [each for each in readers if _kind(each) == _kind(node) and original.operands(each) == operands]


def _kind(node: NodeProto) -> str:
    return re.sub("^(QLinear|Q(?=Gemm)|Fused)", "", node.op_type)


def _likeliest(placed: list[Value], node: NodeProto, shipped: Graph, original: Graph) -> Value:
    """Of several, such as the query, key and value of attention: by its node's name, and else by its weights."""

    def likeness(value: Value) -> tuple[bool, float]:
        assert value.maker
        ours, theirs = ([each for each, _ in side] for side in (original.weights(value.maker), shipped.weights(node)))
        cosines = [cosine(own, other) for own in ours[:1] for other in theirs if own.shape == other.shape]
        return bool(node.name) and value.maker.name == _SUFFIX.sub("", node.name), max(cosines, default=-1.0)

    return max(placed, key=likeness) if placed[1:] else placed[0]


def cosine(one: Array, other: Array) -> float:
    ours, theirs = (np.asarray(each, np.float64).ravel() for each in (one, other))
    return float(ours @ theirs / (np.linalg.norm(ours) * np.linalg.norm(theirs) or 1.0))


def _only_reader(value: Value, graph: Graph) -> NodeProto | None:
    return value.readers[0] if len(value.readers) == 1 and value not in graph.outputs else None


def _folded_into(value: Value, graph: Graph) -> Iterator[Value]:
    """The value, and those that follow from it alone, along a chain with no branch."""
    yield value
    while (reader := _only_reader(value, graph)) and reader.op_type not in _WEIGHTED:
        value = graph.values[reader.output[0]]
        yield value


def _past_folded(ours: Value, theirs: Value, original: Graph, kinds: Collection[str]) -> Value:
    """Past the nodes that the shipped model no longer has."""
    kept = {_kind(node) for node in theirs.readers}
    while (reader := _only_reader(ours, original)) and reader.op_type in kinds and reader.op_type not in kept:
        ours = original.values[reader.output[0]]
    return ours


def _back_from(value: Value, graph: Graph, paired: Mapping[Value, Value]) -> tuple[list[NodeProto], list[Value]]:
    """The nodes that make it, earliest first, and the paired values that they read."""
    nodes, read, seen, waiting = [], [], {value}, [value]
    while waiting:
        if (node := waiting.pop().maker) is None or node.op_type in ("Shape", "Size"):
            continue
        nodes.append(node)
        for operand in (each for each in graph.operands(node) if each not in seen):
            seen.add(operand)
            if operand in paired:
                read.append(operand)
            elif operand.dtype != np.int64:  # what works out a shape is no part of the layer
                waiting.append(operand)
    return [*{id(node): node for node in reversed(nodes)}.values()], read


def _bounds(value: Value, graph: Graph) -> tuple[float, float] | None:
    reader = _only_reader(value, graph)
    if reader is None or reader.op_type != "Clip":
        return (0.0, np.inf) if reader and reader.op_type == "Relu" else None
    given = [graph.constant(name) for name in (*reader.input, "", "")[1:3]]
    stated = attribute(reader, "min", -np.inf), attribute(reader, "max", np.inf)
    low, high = (float(default if each is None else each.item()) for each, default in zip(given, stated, strict=True))
    return low, high


def _masked(graph: Graph) -> set[Value]:
    found: set[Value] = set()

    def leads_there(node: NodeProto) -> bool:
        passes = node.op_type in _ON_THE_WAY_TO_SOFTMAX and graph.values[node.output[0]] in found
        return passes or node.op_type in ("Softmax", "Shape")

    for value in reversed(dict.fromkeys(graph.values.values())):
        if value.readers and value not in graph.outputs and all(map(leads_there, value.readers)):
            found.add(value)
    return found
