"""Results that ONNX's specification leaves open, or that are disputed, so that no runtime can be wrong about them.

Each rule looks at the values: a Div is withheld only if one of its integer divisors really is zero.

The oracle does decide these. An integer result that fits is exact, even if a square or a sum on the way would overflow.
Other integer fractions, as from ReduceMean, are cut toward zero. Max, Min, ReduceMax and ReduceMin pass NaN on, as IEEE
754's `maximum` does.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np
from onnx import NodeProto

from opgold.formats.onnx.graphs import attribute
from opgold.golden.empty import empty_results
from opgold.golden.unknown import Undetermined, Unknown
from opgold.suite.inputs import is_float


@dataclass(frozen=True)
class _Call:
    """One evaluation of a node."""

    node: NodeProto
    opset: int
    inputs: Sequence[Any]
    result: Any  # the first
    run: Callable[..., Any]

    @property
    def x(self) -> Any:
        return self.inputs[0]


Rule = Callable[[_Call], str | None]  # the end of the sentence "ONNX does not say", if it applies
_RULES: dict[str, list[Rule]] = {}
_DIVISION_BY_ZERO = "what an integer division by zero gives"


def run_if_specified(node: NodeProto, opset: int, run: Callable[..., Any], *inputs: Any, **keywords: Any) -> Any:
    """The node's results. Raises `Undetermined` if ONNX does not say what they are for these inputs."""
    try:
        results = run(*inputs, **keywords)
    except Exception:
        if (results := empty_results(node, opset, inputs)) is None:
            raise
    if node.op_type in _RULES and results[0].size:
        call = _Call(node, opset, inputs, results[0], lambda *others: run(*others, **keywords)[0])
        for rule in _RULES[node.op_type]:
            if gap := rule(call):
                cause = f"ONNX does not say {gap}, as at {node.op_type} {node.name or node.output[0]!r}"
                raise Undetermined(Unknown(cause, undefined=gap == _DIVISION_BY_ZERO))
    return results


def _rule(*operators: str) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        for operator in operators:
            _RULES.setdefault(operator, []).append(rule)
        return rule

    return register


def _is_integer(array: Any) -> bool:
    return array.dtype.kind in "iu" or (array.dtype.kind == "V" and "int" in array.dtype.name)


def _has_nan(array: Any) -> bool:
    return is_float(array.dtype) and bool(np.isnan(array).any())


@_rule("ReduceMean", "GlobalAveragePool")
def _mean_of_nothing(call: _Call) -> str | None:
    return None if call.x.size else "what the mean of nothing is"


@_rule("Div", "Mod")
def _division_by_zero(call: _Call) -> str | None:
    return _DIVISION_BY_ZERO if _is_integer(call.x) and not call.inputs[1].all() else None


@_rule("Pow")
def _odd_power(call: _Call) -> str | None:
    base, exponent = call.inputs
    if _is_integer(base) and ((exponent < 0) & (abs(base) != 1)).any():
        return "what a negative power of an integer is"
    if is_float(base.dtype) and (exponent == 0.5).any() and (np.isneginf(base) & (exponent == 0.5)).any():
        return "whether the square root of minus infinity is NaN or, as in C's pow, infinite"
    return None


@_rule("Abs", "Add", "Div", "Mul", "Neg", "Pow", "PRelu", "Shrink", "Sub")
@_rule("Col2Im", "CumProd", "CumSum", "Einsum", "Gemm", "MatMul", "Resize", "ScatterElements", "ScatterND")
@_rule("ReduceL1", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp", "ReduceProd", "ReduceSum", "ReduceSumSquare")
def _beyond_integers(call: _Call) -> str | None:
    """The same node in float64 shows where the true result lies. Wrapping on the way to one that fits is harmless."""
    operator, result = call.node.op_type, call.result
    if result.dtype.kind not in "iu" or (operator.startswith("Scatter") and _replaces(call)):
        return None
    if operator == "Resize" and _is_nearest(call):
        return None
    data = (0, 2) if operator.startswith("Scatter") else (0,) if _has_settings(operator) else range(len(call.inputs))
    real = [each.astype(np.float64) if at in data and each is not None else each for at, each in enumerate(call.inputs)]
    true, limits = np.asarray(call.run(*real)), np.iinfo(result.dtype)
    if operator in ("Pow", "ReduceLogSum", "ReduceLogSumExp") and (np.isnan(true) | np.isneginf(true)).any():
        return "which integer stands for NaN or an infinity"
    # Near the ends of 64 bits float64 is too coarse to tell, but a wrapped result is far from the true one.
    outside = (np.trunc(true) < limits.min * (1 + 1e-12)) | (np.trunc(true) > limits.max * (1 + 1e-12))
    if (outside | (abs(true - result) >= 2.0 ** (limits.bits - 1))).any():
        return f"what happens when {result.dtype.name} overflows"
    # Other fractions are cut toward zero. Below zero, ReduceLogSumExp's usual "peak + log(rest)" rounds down instead.
    disputed = true < 0 if operator == "ReduceLogSumExp" else operator in ("Gemm", "Resize")
    if (disputed & (true != result)).any():
        return "how a result between two integers is rounded"
    return None


def _has_settings(operator: str) -> bool:
    """Whether the inputs after the first are axes or sizes."""
    return operator.startswith(("Reduce", "Cum", "Col2Im", "Resize"))


@_rule("BitShift")
def _long_shift(call: _Call) -> str | None:
    too_far = call.opset < 28 and (call.inputs[1] >= 8 * call.x.itemsize).any()
    return "what a shift by all of an integer's bits gives, before opset 28" if too_far else None


@_rule("Cast", "CastLike")
def _cast_of_a_float(call: _Call) -> str | None:
    if not is_float(call.x.dtype):
        return None
    if call.result.dtype.kind in "OSU":
        return "how a float is written as a string"
    if _is_integer(call.result):
        limits = ml_dtypes.iinfo(call.result.dtype)  # type: ignore[no-untyped-call]
        whole = np.trunc(np.asarray(call.x, getattr(call.x, "declared", None)).astype(np.float64))
        if not ((whole >= float(limits.min)) & (whole < float(int(limits.max) + 1))).all():
            return f"what NaN, or a float beyond its range, becomes in {call.result.dtype.name}"
    return None


@_rule("QuantizeLinear", "DynamicQuantizeLinear")
def _quantised_nan(call: _Call) -> str | None:
    if call.node.op_type == "DynamicQuantizeLinear":
        return None if np.isfinite(call.x).all() else "how a range with NaN or an infinity is quantised"
    return "how NaN is quantised" if _is_integer(call.result) and _has_nan(call.x) else None


@_rule("ArgMax", "ArgMin", "GlobalMaxPool", "Hardmax", "MaxPool", "TopK", "Unique")
def _rank_of_nan(call: _Call) -> str | None:
    """Max, Min and their reductions are not here: they pass NaN on, as IEEE 754's maximum does."""
    return "how NaN ranks among numbers" if _has_nan(call.x) else None


@_rule("TopK")
def _unsorted(call: _Call) -> str | None:
    several = call.result.shape[attribute(call.node, "axis", -1)] > 1
    return "in what order TopK answers with sorted=0" if several and not attribute(call.node, "sorted", 1) else None


@_rule("ScatterElements", "ScatterND")
def _contested_scatter(call: _Call) -> str | None:
    x, indices, updates = call.inputs
    if attribute(call.node, "reduction") in (b"max", b"min") and (_has_nan(x) or _has_nan(updates)):
        return "how NaN ranks among numbers"
    if not (_replaces(call) and indices.size and updates.size):
        return None
    if call.node.op_type == "ScatterND":
        coordinates = np.moveaxis(indices, -1, 0)
    else:
        coordinates = np.indices(indices.shape)
        coordinates[attribute(call.node, "axis", 0)] = indices
    places = np.ravel(np.ravel_multi_index(tuple(coordinates), x.shape[: len(coordinates)], mode="wrap"))
    _, first, group = np.unique(places, return_index=True, return_inverse=True)
    rows = updates.reshape(len(places), -1)
    rivals = rows[first[group]]
    contested = ((rows != rivals) & ((rows == rows) | (rivals == rivals))).any()  # NaN is no rival to NaN
    return "which of two updates to one place wins" if contested else None


def _replaces(call: _Call) -> bool:
    return bool(attribute(call.node, "reduction", b"none") == b"none")


@_rule("Clip")
def _unbounded_infinity(call: _Call) -> str | None:
    """The text gives the largest finite number as the default bound, and the operator's function body gives none."""
    bounds = [*call.inputs[1:], None, None]
    for name, bound, is_beyond in (("min", bounds[0], np.isneginf), ("max", bounds[1], np.isposinf)):
        if bound is None and attribute(call.node, name) is None and is_float(call.x.dtype) and is_beyond(call.x).any():
            return f"whether an infinity stays when Clip has no {name}"
    return None


@_rule("Resize")
def _odd_resize(call: _Call) -> str | None:
    if not _is_nearest(call):
        return None if np.isfinite(call.x).all() else "how far interpolation spreads NaN or an infinity"
    shrinks = call.opset < 11 and (call.inputs[-1] < 1).any()
    return "which element is nearest when Resize shrinks, before opset 11" if shrinks else None


def _is_nearest(call: _Call) -> bool:
    return bool(attribute(call.node, "mode", b"nearest") == b"nearest")


@_rule("GridSample")
def _cubic_beyond_the_border(call: _Call) -> str | None:
    """The text and onnx.reference move the point to the border. PyTorch, which the text cites, moves its neighbours.

    They agree again from one pixel beyond the outermost centre, where every neighbour that counts is that pixel.
    """
    is_cubic = attribute(call.node, "mode") in (b"bicubic", b"cubic")
    if not is_cubic or attribute(call.node, "padding_mode") != b"border":
        return None
    reach, sizes = abs(call.inputs[1].astype(np.float64)), np.array(call.x.shape[:1:-1])
    is_near = reach * (sizes - attribute(call.node, "align_corners", 0)) < sizes + 1
    disputed = ((reach > 1) & is_near & (sizes > 1)).any()
    return "whether a cubic GridSample clamps a point just beyond the border or its neighbours" if disputed else None


@_rule("Squeeze")
def _no_axes(call: _Call) -> str | None:
    axes = call.inputs[1] if call.inputs[1:] else attribute(call.node, "axes")
    is_open = axes is not None and not np.size(axes) and 1 in call.x.shape
    return "whether an empty list of axes means none or all" if is_open else None


@_rule("Normalizer")
def _largest_of_a_row(call: _Call) -> str | None:
    """The text divides by the largest value. onnx.reference and scikit-learn divide by the largest magnitude."""
    rows = call.x.astype(np.float64)
    disputed = attribute(call.node, "norm", b"MAX") == b"MAX" and (rows.max(-1) != abs(rows).max(-1)).any()
    return "beyond dispute whether MAX means the largest value or the largest magnitude" if disputed else None
