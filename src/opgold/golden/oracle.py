"""The oracle: `onnx.reference`, computing in float64 while keeping the rounding that the model asks for."""

import onnx

from opgold.errors import OpgoldError
from opgold.formats.onnx.graphs import all_nodes
from opgold.golden.evaluators import narrow
from opgold.golden.operators import INDEPENDENT
from opgold.golden.unknown import Unknown, cannot_evaluate
from opgold.golden.walk import Walk
from opgold.worker.job import Tensors


class OracleFailed(OpgoldError):
    """The oracle cannot evaluate this model."""


def evaluate(model: onnx.ModelProto, inputs: Tensors) -> Tensors:
    """The right outputs, rounded once to their declared types."""
    return _all_known(Walk(model).outputs(inputs))


def trace(model: onnx.ModelProto, inputs: Tensors) -> Tensors:
    """Every value of the main graph, by name."""
    return {name: narrow(value) for name, value in _all_known(Walk(model).values(inputs, keep_all=True)).items()}


def _all_known(values: Tensors) -> Tensors:
    if unknown := {name: value for name, value in values.items() if isinstance(value, Unknown)}:
        raise OracleFailed(cannot_evaluate(unknown))
    return values


def is_own_work(model: onnx.ModelProto) -> bool:
    """Whether the answer owes nothing to onnx.reference's operators, so that it can judge onnx.reference."""
    return {node.op_type for node in all_nodes(model.graph)} <= INDEPENDENT
