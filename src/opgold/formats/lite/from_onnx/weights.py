"""The filter and bias of a convolution or a fully connected layer, as its kernel needs them."""

from dataclasses import replace

import numpy as np

from opgold.formats.lite.from_onnx.lowering import Call
from opgold.formats.lite.from_onnx.program import Quantisation, Tensor, constant
from opgold.formats.lite.from_onnx.values import Order

_BIAS_ERROR = 1 / 16  # in steps of the result: what moving a bias onto the accumulator's grid may cost


def filter_and_bias(call: Call, order: Order) -> tuple[Tensor, Tensor]:
    """`order` arranges the filter, and its first entry is ONNX's axis of output channels."""
    node = call.node
    if call.operands[1].tensor.data is None:
        raise node.refusal("its weights are not a constant")
    weights = call.lowering.arranged(call.operands[1], order)
    channels = weights.shape[0]
    given = call.constant(2, "bias")
    if given is not None and given.size != 1 and (given.size, *given.shape[-1:]) != (channels, channels):
        raise node.refusal(f"its bias has the shape {list(given.shape)}, not one value for each output channel")
    bias = np.broadcast_to(0.0 if given is None else given.ravel(), channels)
    if call.grid is None:
        return weights, constant(bias, "float32")
    weights = _integer_filter(call, weights)
    source = call.operands[0].tensor.quantisation
    assert source is not None
    assert weights.quantisation is not None
    # The kernels add the bias to the accumulator without looking at its scale.
    scales = source.scales[0] * np.array(weights.quantisation.scales)
    steps = np.rint(bias / scales)
    if not np.all((np.abs(steps) < 2**31) & (np.abs(steps * scales - bias) <= _BIAS_ERROR * call.grid.scales[0])):
        raise node.refusal("its bias does not fit int32 at the scale of input × weights")
    return weights, constant(steps, "int32", Quantisation("int32", tuple(scales.tolist()), (0,) * len(scales)))


def _integer_filter(call: Call, weights: Tensor) -> Tensor:
    grid, data = weights.quantisation, weights.data
    assert call.grid is not None
    assert grid is not None
    assert data is not None
    if len(grid.scales) > 1 and grid.axis != 0:
        raise call.node.refusal("the scales of its weights do not run along the output channels")
    if grid.dtype != call.grid.dtype:  # the same real numbers, in the type of the activations
        shift = 128 if call.grid.dtype == "uint8" else -128
        grid = replace(grid, dtype=call.grid.dtype, zeros=tuple(zero + shift for zero in grid.zeros))
        data = (data.astype(np.int16) + shift).astype(grid.dtype)
    if grid.dtype == "int8" and (any(grid.zeros) or data.min() < -127):
        raise call.node.refusal("int8 kernels need weights from -127 to 127, with a zero point of 0")
    if grid.dtype == "uint8" and len(grid.scales) > 1:
        raise call.node.refusal("uint8 kernels take one scale for all their weights")
    return constant(data, grid.dtype, grid)
