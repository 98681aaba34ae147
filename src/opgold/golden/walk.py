"""Evaluates the main graph a node at a time, so that one which cannot be evaluated costs only what it feeds."""

import copy
import math
import time
import warnings
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import onnx
import onnx.inliner
from onnx import helper
from onnx.numpy_helper import to_array

from opgold.formats.onnx.graphs import all_nodes, in_order, names_read, opsets
from opgold.golden.contrib.definitions import is_defined
from opgold.golden.contrib.qoperator import as_qdq
from opgold.golden.evaluators import Exact, narrow
from opgold.golden.old_opsets import modernise
from opgold.golden.unknown import Undetermined, Unknown, spread, without_evaluating
from opgold.worker.job import Tensors

Step = Callable[[Tensors], list[Any]]  # one node, from the values that it reads to its outputs


class OutOfTime(BaseException):
    """Raised by an alarm. It is no Exception, so that no operator can swallow it."""


class Walk:
    OVER_LIMIT = "the oracle needs more"  # how the cause of an `Unknown` begins if time or memory ran out

    def __init__(self, model: onnx.ModelProto, seconds: float = math.inf) -> None:
        self.model = model
        if model.functions:
            with suppress(Exception):  # then each call is an operator that the oracle lacks
                self.model = _inlined(model)
        self.model = as_qdq(self.model)
        self._opsets = opsets(self.model)
        self._seconds, self._deadline = seconds, time.monotonic() + seconds

    def outputs(self, inputs: Tensors) -> Tensors:
        """Each output, rounded once to its declared type, or an `Unknown`."""
        values = self.values(inputs, keep_all=False)
        return {declared.name: _as_declared(values[declared.name], declared) for declared in self.model.graph.output}

    def values(self, inputs: Tensors, *, keep_all: bool, graph: onnx.GraphProto | None = None) -> Tensors:
        graph = graph or self.model.graph
        nodes = [(node, names_read(node)) for node in graph.node]
        readers = Counter(name for _, names in nodes for name in names)
        readers.update(output.name for output in graph.output)
        values = _Values(graph, inputs)
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            for node, names in in_order(nodes):
                results = self._results(node, {name: values[name] for name in names})
                values.update((name, value) for name, value in zip(node.output, results, strict=False) if name)
                readers.subtract(names)
                for name in () if keep_all else names:
                    if not readers[name]:
                        del values[name]
        if keep_all:
            values.update({tensor.name: values[tensor.name] for tensor in graph.initializer})
        return values

    def compute(self, node: onnx.NodeProto, step: Step, read: Tensors) -> list[Any]:
        return step(read)

    def bare(self, value: Any) -> Any:
        """A value without whatever `compute` has wrapped it in."""
        return value

    def _results(self, node: onnx.NodeProto, read: Tensors) -> list[Any]:
        try:
            if (result := without_evaluating(node, [self.bare(read.get(name)) for name in node.input])) is None:
                if time.monotonic() >= self._deadline:
                    raise OutOfTime
                return self.compute(node, self._step(node), read)
        except (Exception, OutOfTime) as error:
            unknown = [value for value in read.values() if isinstance(value, Unknown)]
            result = spread(node, [self._explain(node, error), *unknown])
        if isinstance(result, Unknown) and result.shape is None:  # its subgraphs may read a random value too
            result = spread(node, [result, *(value for value in read.values() if isinstance(value, Unknown))])
        return [result] * len(node.output)

    def _step(self, node: onnx.NodeProto, kind: type[Exact] = Exact) -> Step:
        graph = onnx.GraphProto(node=modernise(node, self._opsets[""]))
        evaluator = kind(graph, opsets=self._opsets)

        def step(read: Tensors) -> list[Any]:
            values: Any = evaluator.run([], read, intermediate=True)
            return [values[name] for name in node.output]

        return step

    def _explain(self, node: onnx.NodeProto, error: BaseException) -> Unknown:
        while error.__cause__:
            error = error.__cause__
        if isinstance(error, Undetermined):
            return error.unknown
        if isinstance(error, OutOfTime):
            return Unknown(f"{self.OVER_LIMIT} than the {self._seconds:g} s that --timeout allows")
        if isinstance(error, MemoryError):
            return Unknown(f"{self.OVER_LIMIT} memory for {_label(node)} than --max-memory-mb allows")
        for each in all_nodes(onnx.GraphProto(node=[node])):
            if not (is_defined(each) or onnx.defs.has(each.op_type, "" if each.domain == "ai.onnx" else each.domain)):
                return Unknown(f"the oracle lacks the operator {f'{each.domain}.{each.op_type}'.lstrip('.')}")
        cause = str(error).strip().partition("\n")[0][:200] or type(error).__name__
        misfit = isinstance(error, IndexError | ValueError)
        return Unknown(f"the oracle {'fails' if misfit else 'gives up'} at {_label(node)} ({cause})", misfit=misfit)


class _Values(dict[str, Any]):
    """Unpacks each weight only when a node asks for it."""

    def __init__(self, graph: onnx.GraphProto, inputs: Tensors) -> None:
        super().__init__(inputs)
        self._stored = {tensor.name: tensor for tensor in graph.initializer}
        self._sparse = {tensor.values.name: tensor for tensor in graph.sparse_initializer}

    def __missing__(self, name: str) -> Any:
        try:
            self[name] = _dense(self._sparse[name]) if name in self._sparse else to_array(self._stored[name])
        except (KeyError, ValueError, TypeError, IndexError):
            self[name] = Unknown(f"neither the model nor its inputs hold a whole {name!r}")
        return self[name]


def _inlined(model: onnx.ModelProto) -> onnx.ModelProto:
    """onnx's inliner forgets the defaults of a function's attributes, so each call is given them first."""
    model = copy.deepcopy(model)
    defaults = {(each.domain, each.name, each.overload): each.attribute_proto for each in model.functions}
    for node in (node for graph in (model.graph, *model.functions) for node in all_nodes(graph)):
        given = {each.name for each in node.attribute}
        offered = defaults.get((node.domain, node.op_type, node.overload), ())
        node.attribute.extend(each for each in offered if each.name not in given)
    return onnx.inliner.inline_local_functions(model)


def _dense(sparse: onnx.SparseTensorProto) -> Any:
    values, indices = to_array(sparse.values), to_array(sparse.indices)
    dense = np.zeros(sparse.dims, values.dtype)
    dense.flat[np.ravel_multi_index(tuple(indices.T), dense.shape) if indices.ndim == 2 else indices] = values
    return dense


def _as_declared(value: Any, declared: onnx.ValueInfoProto) -> Any:
    element_type = declared.type.tensor_type.elem_type
    with np.errstate(all="ignore"):
        if element_type and isinstance(value, np.ndarray | np.generic):
            return np.asarray(value).astype(helper.tensor_dtype_to_np_dtype(element_type))
        return narrow(value)


def _label(node: onnx.NodeProto) -> str:
    return f"{node.op_type} {node.name or next(iter(node.output), '')!r}"
