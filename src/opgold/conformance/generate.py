"""Runs onnx's generators of node test cases, and writes the packed cases to standard output."""

import inspect
import pkgutil
import sys
from collections.abc import Iterator
from contextlib import redirect_stdout
from importlib import import_module
from typing import Any

import numpy as np
import onnx
from onnx.backend.test.case import node as generators
from onnx.backend.test.case.test_case import TestCase

from opgold.conformance.cache import NodeCase, pack
from opgold.formats.onnx.graphs import all_nodes
from opgold.golden.unknown import draws_random

_BFLOAT16_RTOL = 2.0**-6  # what onnx's own runner allows, whatever the case says


def generate() -> Iterator[NodeCase]:
    """One module at a time, to learn which of them made each case."""
    made = generators._NodeTestCases
    for found in pkgutil.walk_packages(generators.__path__, f"{generators.__name__}."):
        before = len(made)
        module = import_module(found.name)
        for case in made[before:]:
            yield _node_case(case, by_reference="onnx.reference" in inspect.getsource(module))


def _node_case(case: TestCase, *, by_reference: bool) -> NodeCase:
    assert case.model
    assert case.data_sets
    graph, ((given, expected),) = case.model.graph, case.data_sets
    inputs = {port.name: _value(value) for port, value in zip(graph.input, given, strict=True)}
    outputs = {port.name: _value(value) for port, value in zip(graph.output, expected, strict=True)}
    nodes = list(all_nodes(graph))
    coarse = any(port.type.tensor_type.elem_type == onnx.TensorProto.BFLOAT16 for port in graph.output)
    return NodeCase(
        case.name,
        operators=sorted({node.op_type for node in nodes}),
        rtol=max(case.rtol, _BFLOAT16_RTOL) if coarse else case.rtol,
        atol=case.atol,
        random=any(draws_random(node, [inputs.get(name) for name in node.input]) for node in nodes),
        by_reference=by_reference,
        content=pack([case.model.SerializeToString(), inputs, outputs]),
    )


def _value(value: Any) -> Any:
    if isinstance(value, onnx.TensorProto):
        return onnx.numpy_helper.to_array(value)
    if isinstance(value, list):
        return [_value(item) for item in value]
    return None if value is None else np.asarray(value)


if __name__ == "__main__":
    with redirect_stdout(sys.stderr):
        cases = [vars(case) for case in generate()]
    sys.stdout.buffer.write(pack(cases))
