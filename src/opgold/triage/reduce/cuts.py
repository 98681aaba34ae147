"""Takes nodes out of a graph, and feeds what remains with the values that it had inside the whole."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np
import onnx
from google.protobuf.message import EncodeError
from onnx import helper, numpy_helper

from opgold.formats.onnx.graphs import IR_WITH_FREE_INITIALIZERS, all_nodes
from opgold.triage.reduce.specimen import Specimen, declare
from opgold.worker.job import Tensors


class Cutter:
    """Makes parts of one specimen. `values` holds those of its intermediate values that are known."""

    def __init__(self, whole: Specimen, values: Tensors) -> None:
        graph = whole.model.graph
        self.whole, self.values = whole, values
        self._nodes = list(graph.node)
        self._inputs = {each.name: each for each in graph.input}
        self._outputs = {each.name: each for each in graph.output}
        self._dense = {tensor.name: tensor for tensor in graph.initializer}
        self._sparse = {tensor.values.name: tensor for tensor in graph.sparse_initializer}
        self._used = {name for names in whole.reads for name in names} | self._outputs.keys()
        self._varying = set(whole.inputs)
        for node, reads in zip(self._nodes, whole.reads, strict=True):
            if self._varying.intersection(reads):
                self._varying.update(node.output)

    def part(
        self,
        nodes: Sequence[int],
        *,
        outputs: Collection[str] | None = None,
        symbolic: bool = False,
        wires: Mapping[str, str] | None = None,
    ) -> Specimen | None:
        """These nodes, less any whose inputs are unknown, or None if that leaves nothing.

        Only loose ends become new outputs, since an output in the middle would block a fusion. With `symbolic`, a
        new input leaves open the sizes that were open inside the whole. `wires` reads one value in place of another.
        """
        wires = wires or {}
        kept, made = [], set[str]()
        read: dict[str, None] = {}
        for index in nodes:
            reads = [wires.get(name, name) for name in self.whole.reads[index]]
            if all(name in made or self._can_feed(name) for name in reads):
                kept.append(self._nodes[index])
                made.update(self._nodes[index].output)
                read |= dict.fromkeys(reads)
        ends = [name for node in kept for name in self._ends(node, read) if outputs is None or name in outputs]
        if not ends:
            return None
        model = self._shell(kept)
        graph = model.graph
        inputs: Tensors = {}
        for node in graph.node if wires else ():
            node.input[:] = [wires.get(name, name) for name in node.input]
        for name in read:
            if name not in made:
                inputs |= self._feed(model, name, symbolic)
        graph.output.extend(self._outputs.get(name) or self._new_output(name) for name in ends)
        inner = made.difference(ends)
        graph.value_info.extend(each for each in self.whole.model.graph.value_info if each.name in inner)
        return Specimen(model, inputs)

    def bridges(self) -> dict[int, str]:
        """The inner nodes whose result looks like one of their inputs, each with that input."""
        in_bodies = {
            name
            for node, reads in zip(self._nodes, self.whole.reads, strict=True)
            for name in reads
            if name not in node.input
        }
        found = {}
        for index, node in enumerate(self._nodes):
            if len(node.output) == 1 and node.output[0] not in self._outputs and node.output[0] not in in_bodies:
                alike = [name for name in node.input if self._alike(name, node.output[0])]
                if alike:
                    found[index] = max(alike, key=self._varying.__contains__)
        return found

    def bridged(self, bridges: Mapping[int, str]) -> Specimen | None:
        """The whole, with these nodes left out and their inputs passed straight on."""
        wires: dict[str, str] = {}
        for index, source in sorted(bridges.items()):
            wires[self._nodes[index].output[0]] = wires.get(source, source)
        return self.part([index for index in range(len(self._nodes)) if index not in bridges], wires=wires)

    def _alike(self, one: str, other: str) -> bool:
        first, second = self.values.get(one), self.values.get(other)
        if not (isinstance(first, np.ndarray) and isinstance(second, np.ndarray)):
            return False
        return (first.dtype, first.shape) == (second.dtype, second.shape)

    def _ends(self, node: onnx.NodeProto, read: Collection[str]) -> list[str]:
        results = [name for name in node.output if name]
        # A result that the whole never used, such as Dropout's mask, stays unused.
        wanted = [name for name in results if name in self._used] or results
        return [name for name in wanted if name in self._outputs or name not in read]

    def _can_feed(self, name: str) -> bool:
        given = name in self._inputs or name in self._dense or name in self._sparse
        return given or declare(name, self.values.get(name)) is not None

    def _shell(self, nodes: list[onnx.NodeProto]) -> onnx.ModelProto:
        whole = self.whole.model
        model = onnx.ModelProto(
            ir_version=whole.ir_version,
            opset_import=whole.opset_import,
            producer_name=whole.producer_name,
            graph=helper.make_graph(nodes, whole.graph.name or "reduced", [], []),
        )
        uncalled = {(function.domain, function.name): function for function in whole.functions}
        bodies: list[onnx.GraphProto | onnx.FunctionProto] = [model.graph]
        while uncalled and bodies:
            called = [uncalled.pop(key) for key in _calls(bodies.pop()) if key in uncalled]
            model.functions.extend(called)
            bodies += called
        return model

    def _feed(self, model: onnx.ModelProto, name: str, symbolic: bool) -> Tensors:
        """Add a value that no kept node makes. What was constant stays so, as many rewrites depend on that."""
        graph = model.graph
        if name in self._inputs or name in self._dense or name in self._sparse:
            graph.input.extend([self._inputs[name]] if name in self._inputs else [])
            graph.initializer.extend([self._dense[name]] if name in self._dense else [])
            graph.sparse_initializer.extend([self._sparse[name]] if name in self._sparse else [])
            return {name: self.whole.inputs[name]} if name in self.whole.inputs else {}
        value = self.values[name]
        declared = declare(name, value)
        assert declared
        if name not in self._varying and isinstance(value, np.ndarray):
            graph.initializer.append(numpy_helper.from_array(value, name))
            graph.input.extend([declared] if model.ir_version < IR_WITH_FREE_INITIALIZERS else [])
            return {}
        if symbolic and name in self._inferred:
            inferred = self._inferred[name].type.tensor_type.shape.dim
            for mine, theirs in zip(declared.type.tensor_type.shape.dim, inferred, strict=False):
                if not theirs.HasField("dim_value"):
                    mine.CopyFrom(theirs)
        graph.input.append(declared)
        return {name: value}

    def _new_output(self, name: str) -> onnx.ValueInfoProto:
        """It states no sizes: a runtime that computes other ones is to be found wrong, not to refuse the model."""
        declared = declare(name, self.values.get(name), sizes=False)
        return declared or self._inferred.get(name) or onnx.ValueInfoProto(name=name)

    @cached_property
    def _inferred(self) -> dict[str, onnx.ValueInfoProto]:
        with suppress(onnx.shape_inference.InferenceError, onnx.checker.ValidationError, EncodeError, ValueError):
            return {each.name: each for each in onnx.shape_inference.infer_shapes(self.whole.model).graph.value_info}
        return {}


def _calls(body: onnx.GraphProto | onnx.FunctionProto) -> dict[tuple[str, str], None]:
    return dict.fromkeys((node.domain, node.op_type) for node in all_nodes(body))
