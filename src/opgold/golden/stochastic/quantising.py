"""Quantised values: one step of their own scale, and what such steps do further on."""

from dataclasses import replace
from typing import Any

import numpy as np
from onnx import NodeProto, helper

from opgold.formats.onnx.graphs import attribute
from opgold.golden.stochastic.close_calls import Function, between, with_flips
from opgold.golden.stochastic.noise import rounding
from opgold.golden.stochastic.sampled import Mark, Sampled, like, real
from opgold.golden.tolerance import PRECISIONS, Precision

STEP_NOISE = 1 / 3  # of a step: the bound that this noise gives is just over one step
_FUSED = 1 / 32  # of a step: how near a tie a kernel that requantises in fixed point may round the other way


def step_of(node: NodeProto, x: Any, scale: Any) -> Any:
    """The scale of each element, for a QuantizeLinear or DequantizeLinear."""
    scale, axis = np.abs(real(scale)), attribute(node, "axis", 1)
    if scale.size == 1:
        return scale.reshape(())
    if block := attribute(node, "block_size", 0):
        return scale.take(np.arange(x.shape[axis]) // block, axis)
    return scale.reshape([-1 if index == axis % x.ndim else 1 for index in range(x.ndim)])


def in_eight_bits(x: Any, one_scale: bool) -> Any:
    """The noise of a factor that a kernel quantises as it goes, with a scale for each row or one for all."""
    size = np.nan_to_num(np.abs(x), posinf=0.0)
    half_step = size.max(None if one_scale else -1, keepdims=True, initial=0.0) / 254
    return np.minimum(size, half_step)  # zero is one of the steps


def lowered_division(x: Any, step: Any, precision: Precision) -> Any:
    """How far `x` seems to move once its scale, and the quotient by that, are rounded to a narrower type."""
    return np.nan_to_num(np.abs(x) * rounding(step, precision) / step + rounding(x / step, precision) * step, posinf=0)


def quantised(
    result: Sampled, x: Sampled, step: Any, function: Function, seed: int, *, in_tail: bool, lowering: Any = 0.0
) -> Sampled:
    centre = real(x.exact)
    steps = centre / step
    rescaled = Mark.DEQUANTISED in x.marks and bool((np.abs(steps - np.rint(steps)) > _FUSED).any())
    fused = Mark.COMPUTED in x.marks or rescaled
    # Otherwise ONNX settles an exact tie, and only a near one is open: a kernel may multiply by 1 / scale.
    reach = _FUSED * step if fused else np.where(steps % 0.5, 4 * PRECISIONS["float32"].roundoff * np.abs(centre), 0.0)
    ends = [function(like(x.exact, centre + way * (reach + lowering))) for way in (-1, 1)]
    result = with_flips(result, ends[0], ends[1], seed)
    marks = result.marks & ~(Mark.COMPUTED | Mark.DEQUANTISED | Mark.SQUASHED)
    if fused or x.ranges:
        marks |= Mark.STEP | Mark.QUANTISED
    if not in_tail or not (fused or result.samples or x.ranges):
        return replace(result, marks=marks)
    # Ranges add up at their worst, so after arithmetic the samples tell better.
    ends += [function(like(x.exact, end)) for end in (replace(x, ranges=()) if fused and x.samples else x).hull()]
    if fused and "int" in result.exact.dtype.name:
        ends += [real(result.exact) - 1, real(result.exact) + 1]
    low, high = between(result.exact, [result.exact, *ends])
    marks |= Mark.BLURRED if (real(high) - real(low) > 2).any() else Mark.NONE
    return replace(result, ranges=((low, high),), marks=marks)


def spelt_out(node: NodeProto, inputs: list[Any]) -> list[NodeProto]:
    """A QLinearConv or QLinearMatMul as the float operator that it stands for, between quantisers."""
    names, y, is_conv = list(node.input), node.output[0], node.op_type == "QLinearConv"
    rows = -2 if np.ndim(inputs[1]) == 1 and not is_conv else 1
    nodes = []
    for scale, zero in ((1, 2), (4, 5), (6, 7)):  # here one zero point may serve many scales, which it may not there
        few, many = sorted((scale, zero), key=lambda at: np.size(inputs[at]))
        if np.size(inputs[few]) < np.size(inputs[many]):
            nodes.append(helper.make_node("Shape", [names[many]], [f"{y}/shape{few}"]))
            nodes.append(helper.make_node("Expand", [names[few], f"{y}/shape{few}"], [f"{y}/{few}"]))
            names[few] = f"{y}/{few}"
    nodes += [
        helper.make_node("DequantizeLinear", names[0:3], [f"{y}/x"], axis=rows),
        helper.make_node("DequantizeLinear", names[3:6], [f"{y}/w"], axis=0 if is_conv else -1),
    ]
    if any(names[8:]):
        nodes.append(helper.make_node("Mul", [names[1], names[4]], [f"{y}/scale"]))
        nodes.append(helper.make_node("DequantizeLinear", [names[8], f"{y}/scale"], [f"{y}/bias"], axis=0))
    factors = [each.output[0] for each in nodes if each.op_type == "DequantizeLinear"]
    nodes.append(helper.make_node(node.op_type.removeprefix("QLinear"), factors, [f"{y}/real"], node.name))
    nodes[-1].attribute.extend(node.attribute)
    return [*nodes, helper.make_node("QuantizeLinear", [f"{y}/real", *names[6:8]], [y], axis=rows)]
