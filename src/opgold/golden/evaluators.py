"""`onnx.reference` with our operators, in float64."""

from collections.abc import Callable
from typing import Any

import numpy as np
from onnx import GraphProto, NodeProto
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun

from opgold.golden.arithmetic import SELECTING
from opgold.golden.contrib.body import OPSETS
from opgold.golden.contrib.definitions import DEFINITIONS, body_of
from opgold.golden.operators import OVERRIDES
from opgold.golden.unknown import Undetermined, Unknown, draws_random
from opgold.golden.unspecified import run_if_specified

Run = Callable[..., Any]

_NARROW_FLOATS = ("float32", "float16", "bfloat16")
_CONTROL_FLOW = {"If", "Loop", "Scan", "SequenceMap"}  # their bodies' nodes are handled one by one
# Operators that round, decide or read a type. They see their inputs at the model's own precision: in float32,
# Floor(10 * 0.7) is 7, and a model that computes a shape that way means it.
_AT_OWN_PRECISION = {
    *("Cast", "CastLike", "BitCast", "Floor", "Ceil", "Round", "Sign", "Range", "IsInf", "NonZero", "EyeLike"),
    *("Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual", "Shape", "Size"),
    *("QuantizeLinear", "DequantizeLinear", "DynamicQuantizeLinear", "QLinearConv", "QLinearMatMul"),
}
_SCALES_FOLLOW_DATA = {"Resize"}  # only their first input is data; the rest decide the shape


class Wide(np.ndarray[Any, Any]):
    """A float64 value that remembers the type which the model gives it."""

    declared: np.dtype[Any] | None = None

    def __array_finalize__(self, source: Any) -> None:
        self.declared = getattr(source, "declared", None) if self.dtype == np.float64 else None


class _TooLarge(Wide):
    """It was just cast to a type that cannot hold it."""


def as_wide(array: Any, declared: np.dtype[Any]) -> Wide:
    wide = np.asarray(array, np.float64).view(Wide)
    wide.declared = declared
    return wide


def narrow(value: Any) -> Any:
    """The value, rounded to the type that the model gives it."""

    def rounded(array: Any) -> Any:
        return np.asarray(array, object if array.dtype.kind == "U" else getattr(array, "declared", None))

    return _each(rounded, value)


def _each(change: Callable[[Any], Any], value: Any) -> Any:
    if isinstance(value, list):
        return [_each(change, item) for item in value]
    return change(value) if isinstance(value, np.ndarray | np.generic) else value


def declared_float(value: Any) -> np.dtype[Any] | None:
    if isinstance(value, list):
        return declared_float(value[0]) if value else None
    if isinstance(value, Wide):
        return value.declared
    is_tensor = isinstance(value, np.ndarray | np.generic)
    return value.dtype if is_tensor and value.dtype.name in (*_NARROW_FLOATS, "float64") else None


def _widen(value: Any) -> Any:
    return _each(lambda array: np.asarray(array, np.float64 if array.dtype.name in _NARROW_FLOATS else None), value)


class _ByItsBody(OpRun):
    op_schema = None  # ONNX has other operators of the same names

    def run(self, *inputs: Any, **_: Any) -> tuple[Any, ...]:
        for unknown in (each for each in inputs if isinstance(each, Unknown)):
            raise Undetermined(unknown)
        body = body_of(self.onnx_node, inputs)
        fed = dict(zip(self.input, inputs, strict=True)) | body.constants
        values: Any = Exact(body.graph, opsets=OPSETS).run([], fed, intermediate=True)
        return tuple(values[name] for name in self.output)

    _run = run


_OPERATORS = [*OVERRIDES, *(type(name, (_ByItsBody,), {"op_domain": domain}) for domain, name in DEFINITIONS)]


class Exact(ReferenceEvaluator):
    """Computes in float64, but keeps the rounding that the model asks for.

    It evaluates subgraphs and functions with its own class, so they get the same operators and precision.
    """

    strict = True

    def __init__(self, proto: Any, **keywords: Any) -> None:
        # It checks each operator that it is given, which for all of them takes longer than a small node does.
        used = {node.op_type for node in proto.node} if isinstance(proto, GraphProto) else None
        ours = [each for each in _OPERATORS if used is None or each.__name__ in used]
        super().__init__(proto, **{**keywords, "new_ops": ours})
        for node in self.rt_nodes_:
            if node.op_type not in _CONTROL_FLOW and not isinstance(node, _ByItsBody):
                run = self.at_precision(node.op_type, node.run)
                node.run = _only_on_known(node.onnx_node, self.opsets.get("", 0), run) if self.strict else run

    @staticmethod
    def at_precision(operator: str, run: Run) -> Run:
        def run_wide(*inputs: Any, **keywords: Any) -> Any:
            if operator in SELECTING and not any(isinstance(each, Wide) for each in inputs):
                return run(*inputs, **keywords)  # nothing to round, and an embedding table is too large to widen
            data = 0 if operator in _AT_OWN_PRECISION else 1 if operator in _SCALES_FOLLOW_DATA else len(inputs)
            outputs = run(*map(_widen, inputs[:data]), *map(narrow, inputs[data:]), **keywords)
            if operator in ("Cast", "CastLike"):
                return (_without_overflow(inputs[0], outputs[0]),)
            declared = next((dtype for dtype in map(declared_float, inputs[:data]) if dtype is not None), None)

            def remember(array: Any) -> Any:
                return array if declared is None or array.dtype != np.float64 else as_wide(array, declared)

            return tuple(_each(remember, output) for output in outputs)

        return run_wide


class Lenient(Exact):
    """Gives some result even where ONNX leaves it open, since noise may push a value there."""

    strict = False


def _without_overflow(source: Any, cast: Any) -> Any:
    """A Cast rounds, but a value too large for its type stays right. Only a Cast straight back means the infinity."""
    if isinstance(source, _TooLarge) or declared_float(source) is None or declared_float(cast) is None:
        return cast
    lost = np.isinf(cast) & np.isfinite(source)
    if not lost.any():
        return cast
    kept = as_wide(np.where(lost, source, cast), cast.dtype)
    return kept.view(_TooLarge) if np.isfinite(narrow(source)[lost]).all() else kept


def _only_on_known(node: NodeProto, opset: int, run: Run) -> Run:
    """Inside a subgraph, where the oracle's own walk cannot see, an unknown value ends the enclosing node."""

    def run_known(*inputs: Any, **keywords: Any) -> Any:
        for value in inputs:
            if isinstance(value, Unknown):
                raise Undetermined(value)
        if draws_random(node, inputs):
            raise Undetermined(Unknown.drawn_by(node))
        return run_if_specified(node, opset, run, *inputs, **keywords)

    return run_known
