"""Evaluates a model on exact values and on all noisy samples in step, so that each node knows its inputs' spread."""

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import onnx
from onnx import GraphProto, NodeProto

from opgold.formats.onnx.graphs import attribute, names_read
from opgold.golden.arithmetic import QUANTISING, REQUANTISING, SHAPED_BY_DATA, weight_only_products
from opgold.golden.contrib.body import OPSETS
from opgold.golden.contrib.definitions import body_of, is_defined
from opgold.golden.evaluators import Lenient, declared_float
from opgold.golden.stochastic import close_calls, kinds, quantising
from opgold.golden.stochastic.bodies import CONTROL_FLOW
from opgold.golden.stochastic.carrying import Operation, carried, is_numeric, with_ranges
from opgold.golden.stochastic.noise import Kernel, lifting, noise, rounding
from opgold.golden.stochastic.overflow import overflowing
from opgold.golden.stochastic.sampled import SAMPLES, Mark, Sampled, like, real
from opgold.golden.tolerance import PRECISIONS, Arithmetic
from opgold.golden.unknown import Undetermined, Unknown
from opgold.golden.walk import Step, Walk
from opgold.worker.job import Tensors

_RANGE_MARGIN = 3  # roundings, by which each operator widens a range
_CASTS = ("Cast", "CastLike")
_MIXING = kinds.PRODUCTS | kinds.NORMALISING | REQUANTISING


class NoisyWalk(Walk):
    def __init__(self, model: onnx.ModelProto, arithmetic: Arithmetic, seconds: float, *, noisy: bool = True) -> None:
        """Without `noisy` it is one run, which finds only overflows and the steps of quantised outputs."""
        super().__init__(model, seconds=seconds)
        self._arithmetic, self._noisy = arithmetic, noisy
        self._in_int8 = weight_only_products(self.model.graph) if arithmetic.weight_only_in_int8 else set()
        self._count = 0  # of the nodes evaluated, which seeds their noise
        self._tail: set[str] = set()  # values that reach an output through no layer that mixes many elements
        self._used: set[str] = set()  # values that something other than a Cast reads
        self._from_spared: dict[str, bool] = {}  # for each result, where only a part of the model is lowered

    def results(self, graph: GraphProto, inputs: Tensors) -> list[Any]:
        """Each output as a `Sampled`, or an `Unknown`."""
        self._tail.update(output.name for output in graph.output)
        return self._walked(graph, inputs)

    def _walked(self, graph: GraphProto, inputs: Tensors) -> list[Any]:
        for node in reversed(graph.node):
            if not (node.op_type in _MIXING or is_defined(node) or self._tail.isdisjoint(node.output)):
                self._tail.update(names_read(node))
            if node.op_type not in _CASTS:
                self._used.update(names_read(node))
        values = self.values(inputs, keep_all=False, graph=graph)
        return [_sampled(values[output.name]) for output in graph.output]

    def bare(self, value: Any) -> Any:
        return value.exact if isinstance(value, Sampled) else value

    def compute(self, node: NodeProto, step: Step, read: Tensors) -> list[Any]:
        self._count += 1
        read = {name: _sampled(value) for name, value in read.items()}
        if self._arithmetic.spared and self._noisy:
            read = self._handed_over(node, read)
        if node.op_type in CONTROL_FLOW:
            operands = [read.get(name) for name in node.input]
            found = CONTROL_FLOW[node.op_type](node, operands, lambda body, given: self._body(body, given, read))
            return found or step({name: self.bare(value) for name, value in read.items()})
        if is_defined(node):
            return self._by_its_body(node, read)
        if node.op_type == "MayNarrow":
            return [self._narrowed(read[node.input[0]], attribute(node, "to").decode(), attribute(node, "one_scale"))]
        if self._in_int8.intersection(node.output):
            read[node.input[0]] = self._narrowed(read[node.input[0]], "int8")
        if node.op_type in REQUANTISING:
            nodes = quantising.spelt_out(node, [self.bare(read.get(name)) for name in node.input])
            return self._walked(GraphProto(node=nodes, output=[{"name": node.output[0]}]), read)
        if node.op_type in kinds.MEASURING:
            (result,) = step({name: value.exact for name, value in read.items()})
            return [Sampled(result, marks=next(iter(read.values()), Sampled(None)).marks & Mark.RESHAPED)]
        inputs = [self._as_read(node, name, index, read) for index, name in enumerate(read)]
        exact = step({name: value.exact for name, value in zip(read, inputs, strict=True)})
        lenient = cache(lambda: self._step(node, Lenient))

        def operation(values: list[Any]) -> list[Any]:
            return lenient()(dict(zip(read, values, strict=True)))

        results = carried(operation, inputs, exact, shaped_by_data=node.op_type in SHAPED_BY_DATA)
        if self._decides(node, inputs, results[0]):
            results = self._decided(node, operation, inputs, results)
        else:
            results = self._rounded(node, operation, inputs, results)
        if inputs and (rankings := inputs[0].rankings) is not None:
            if node.op_type in kinds.REARRANGING:
                results = [replace(results[0], rankings=_of_one(operation, inputs, 0)(rankings))]
            elif node.op_type in _CASTS and _holds_indices(results[0].exact):
                results = [replace(results[0], rankings=rankings)]
        return overflowing(node, self._arithmetic, operation, inputs, results, self._count)

    def _body(self, body: GraphProto, given: list[Sampled], outer: Tensors) -> list[Any]:
        stored = {tensor.name for tensor in body.initializer}
        inputs = {name: value for name, value in outer.items() if name not in stored}
        inputs |= {port.name: value for port, value in zip(body.input, given, strict=True)}
        results = self.results(body, inputs)
        for unknown in (each for each in results if isinstance(each, Unknown)):
            raise Undetermined(unknown)
        return results

    def _by_its_body(self, node: NodeProto, read: Tensors) -> list[Any]:
        body = body_of(node, [self.bare(read.get(name)) for name in node.input])
        outer, self._opsets = self._opsets, OPSETS
        try:
            results = iter(self._walked(body.graph, read | body.constants))
        finally:
            self._opsets = outer
        return [next(results) if name else None for name in node.output]

    def _narrowed(self, value: Sampled, to: str, one_scale: bool = False) -> Sampled:
        """A factor of a product, which a kernel is allowed to round."""
        if not self._noisy:
            return value
        x = real(value.exact)
        size = quantising.in_eight_bits(x, one_scale) if to == "int8" else rounding(x, PRECISIONS[to])
        return self._shaken(replace(value, marks=value.marks | Mark.NARROWED), size, np.arange(x.size).reshape(x.shape))

    def _handed_over(self, node: NodeProto, read: Tensors) -> Tensors:
        """A value that passes between the lowered part and the spared one is rounded on its way."""
        spared, handed = node.name in self._arithmetic.spared, dict(read)
        if node.op_type != "Constant":
            self._from_spared |= dict.fromkeys(node.output, spared)
        for name, value in read.items():
            crosses = self._from_spared.get(name, spared) != spared
            if crosses and (kernel := Kernel.of(NodeProto(), self._arithmetic, value.exact)):
                handed[name] = self._shaken(value, rounding(real(value.exact), kernel.own), value.exact, 15)
        return handed

    def _as_read(self, node: NodeProto, name: str, index: int, read: Tensors) -> Sampled:
        """An input, with the noise that stands for its lowering or for the steps inside the node."""
        kind = node.op_type
        value: Sampled = read[name]
        if not self._noisy or (kernel := Kernel.of(node, self._arithmetic, value.exact)) is None:
            return value
        if kind in kinds.PRODUCTS:  # widened once, not for each sample. Its noise covers the lowering of its weights.
            return replace(value, exact=like(value.exact, value.exact))
        lowered = kernel.own.dtype != declared_float(value.exact) and not value.samples
        if lowered and (kind == "Mul" or (index and kind in kinds.NORMALISING)):
            value = self._shaken(value, lifting(real(value.exact), kernel.own), value.exact, index + 8)
        if kind not in kinds.OF_ONE_STEP | kinds.ROUNDING | kinds.COMPARING | kinds.RANKING | _NO_FLOAT_RESULT:
            size = kernel.of_input(index, real(value.exact))
            return self._shaken(value, size, np.arange(size.size).reshape(size.shape), index + 1)
        # A table is rounded only once it has been gathered from.
        idle = _moves(node) and not any(each.samples for each in read.values())
        if lowered and not idle and not (index and kind in _READS_SETTINGS):
            return self._shaken(value, rounding(real(value.exact), kernel.own), value.exact, index + 1)
        return value

    def _shaken(self, value: Sampled, size: Any, keys: Any, salt: int = 0) -> Sampled:
        if not np.any(size):
            return value
        samples = []
        for index, draw in zip(range(SAMPLES), noise(keys, self._count * 16 + salt), strict=False):
            sample = np.asarray(draw)
            sample *= size
            sample += value.sample(index)
            samples.append(like(value.exact, sample))
        return replace(value, samples=tuple(samples))

    def _rounded(self, node: NodeProto, operation: Operation, inputs: list[Sampled], results: list[Sampled]) -> Any:
        kind, in_tail, moves = node.op_type, not self._tail.isdisjoint(node.output), _moves(node)
        if in_tail and (moves or kind in kinds.ELEMENTWISE):
            results = with_ranges(results, operation, inputs)
        if in_tail and kind in kinds.FLAT_IN_PART and declared_float(results[0].exact) is not None:
            at = next((at for at, each in enumerate(inputs) if each.samples), 0)
            if sum(bool(each.samples) for each in inputs) == 1:
                results = [close_calls.past_the_corner(results[0], inputs[at], _of_one(operation, inputs, at))]
        return results if moves else [self._stored(node, operation, inputs, *each) for each in enumerate(results)]

    def _stored(
        self, node: NodeProto, operation: Operation, inputs: list[Sampled], at: int, result: Sampled
    ) -> Sampled:
        """A result, with the noise of its own node."""
        kind, exact = node.op_type, [each.exact for each in inputs]
        marks = result.marks & ~(Mark.STEP | (Mark.NONE if kind in kinds.ELEMENTWISE else Mark.SQUASHED))
        if (kernel := Kernel.of(node, self._arithmetic, result.exact)) is None:
            return replace(result, marks=marks)
        marks |= Mark.DEQUANTISED if kind == "DequantizeLinear" else Mark.NONE if kind in _CASTS else Mark.COMPUTED
        result = replace(result, marks=marks | (Mark.SQUASHED if kind in kinds.SQUASHING else Mark.NONE))
        if not self._noisy:
            return result
        y, keys = real(result.exact), result.exact
        if kind in _CASTS:  # the oracle rounds here too, so what counts is how far the source was from fitting
            source = real(exact[0])
            size = rounding(np.where(np.isfinite(y), source, 0.0), kernel.own)
            if inputs[0].samples:
                moved = (y + (real(each) - source) for each in inputs[0].samples)
                result = replace(result, samples=tuple(like(keys, np.where(np.isfinite(y), each, y)) for each in moved))
        elif kind == "DequantizeLinear":
            narrow = kernel.own.roundoff > PRECISIONS["float32"].roundoff
            size = kernel.own.roundoff * np.abs(y) if narrow or result.samples else 0.0
        else:
            operands = [each and each.exact for each in _operands(node, inputs)]
            size = kernel.of_result(y, operands, lambda: real(operation([*map(_magnitude, exact)])[at]))
        if kind == "Softmax" and result.samples and y.size:
            size = size + close_calls.upset(result, attribute(node, "axis", -1))
        margin = _RANGE_MARGIN * size
        ranges = tuple((like(keys, low - margin), like(keys, high + margin)) for low, high in result.ranges)
        if kind == "DequantizeLinear" and Mark.STEP in inputs[0].marks and "int" in exact[0].dtype.name:
            size = size + quantising.STEP_NOISE * quantising.step_of(node, y, _operands(node, inputs)[1].exact)
            keys = np.arange(y.size).reshape(y.shape)  # equal integers come from values that were not
        return self._shaken(replace(result, ranges=ranges), size, keys)

    def _decides(self, node: NodeProto, inputs: list[Sampled], result: Sampled) -> bool:
        if not all(is_numeric(each.exact) for each in (*inputs, result)):
            return False
        if node.op_type not in _CASTS:
            return node.op_type in kinds.ROUNDING | kinds.COMPARING | kinds.RANKING | QUANTISING | {"Hardmax"}
        source, target = declared_float(inputs[0].exact), declared_float(result.exact)
        if source is None or target is None:
            return source is not None
        # A Cast there and back asks for that very rounding. One that feeds arithmetic may be left out.
        return target.itemsize < source.itemsize and node.output[0] not in self._used

    def _decided(
        self,
        node: NodeProto,
        operation: Operation,
        inputs: list[Sampled],
        results: list[Sampled],
    ) -> list[Sampled]:
        operands = _operands(node, inputs)
        kind, x, seed, function = node.op_type, operands[0], self._count * 16, _of_one(operation, inputs, 0)
        in_tail = node.output[0] in self._tail
        if kind == "QuantizeLinear":
            step = quantising.step_of(node, x.exact, operands[1].exact)
            kernel, lowering = Kernel.of(node, self._arithmetic, operands[1].exact), 0.0
            if kernel and kernel.own.dtype != declared_float(operands[1].exact):
                lowering = quantising.lowered_division(real(x.exact), step, kernel.own)
            return [quantising.quantised(results[0], x, step, function, seed, in_tail=in_tail, lowering=lowering)]
        if kind == "DynamicQuantizeLinear":
            y, scale, zero = results

            def at_same_scale(value: Any) -> Any:
                return like(y.exact, np.rint(real(value) / real(scale.exact)) + zero.exact)

            y = quantising.quantised(y, x, real(scale.exact), at_same_scale, seed, in_tail=in_tail)
            return [y, self._stored(node, operation, inputs, 1, scale), zero]
        if kind in kinds.COMPARING:
            return [close_calls.compared(results[0], x, operands[1], seed)]
        if kind in kinds.RANKING:
            values = with_ranges(results, operation, inputs)[:1] if kind == "TopK" else []
            return [*values, close_calls.ranked(results[-1], x, node, seed)]
        if kind == "Hardmax":
            return [close_calls.hardmax(results[0], x, attribute(node, "axis", -1), seed)]
        return [close_calls.rounded(results[0], x, function, seed)]


_NO_FLOAT_RESULT = {*QUANTISING, *SHAPED_BY_DATA, "Hardmax", "IsNaN", "IsInf"}
_READS_SETTINGS = {"Resize", "Upsample", "QuantizeLinear", "CastLike", "Range"}  # after their first input


def _sampled(value: Any) -> Any:
    return value if isinstance(value, Sampled | Unknown) else Sampled(value)


def _operands(node: NodeProto, inputs: list[Sampled]) -> list[Any]:
    """In the node's own order, with None for one that is left out. `inputs` has each value once."""
    by_name = dict(zip(dict.fromkeys(filter(None, node.input)), inputs, strict=True))
    return [by_name.get(name) for name in node.input]


def _moves(node: NodeProto) -> bool:
    if node.op_type in ("Resize", "Upsample"):
        return bool(attribute(node, "mode", b"nearest") == b"nearest")
    return node.op_type in kinds.MOVING and attribute(node, "reduction", b"none") not in (b"add", b"mul")


def _holds_indices(value: Any) -> bool:
    """A narrower type may merge two of them."""
    return bool(is_numeric(value) and (declared_float(value) or value.dtype).itemsize > 2)


def _magnitude(value: Any) -> Any:
    return value if declared_float(value) is None else np.abs(value)


def _of_one(operation: Operation, inputs: list[Sampled], at: int) -> close_calls.Function:
    """The first result as a function of one input, with the others exact."""
    return lambda value: operation([value if index == at else each.exact for index, each in enumerate(inputs)])[0]
