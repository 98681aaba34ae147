"""The rules for every operator without a sliding window. Each keeps its input's axis order where it can."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from opgold.formats.lite.file import TENSOR_TYPES
from opgold.formats.lite.from_onnx.lowering import Call, Rule
from opgold.formats.lite.from_onnx.program import Quantisation, Tensor, constant
from opgold.formats.lite.from_onnx.values import Order, Value, like, natural, permuted
from opgold.formats.lite.from_onnx.weights import filter_and_bias

_ARITHMETIC = {"Add": "ADD", "Sub": "SUB", "Mul": "MUL"}
_FLOAT_ARITHMETIC = {"Div": "DIV", "Max": "MAXIMUM", "Min": "MINIMUM", "Pow": "POW"}
_FUNCTIONS = {name: name.upper() for name in ("Abs", "Ceil", "Cos", "Exp", "Floor", "Log", "Neg", "Round", "Sin")}
_FUNCTIONS |= {"Elu": "ELU", "HardSwish": "HARD_SWISH", "LeakyRelu": "LEAKY_RELU", "Sqrt": "SQRT"}
# Each kernel's name and its fixed integer output: the scale, and how many steps lie below zero.
_SQUASHING = {"Sigmoid": ("LOGISTIC", 1 / 256, 0), "Tanh": ("TANH", 1 / 128, 128)}


def padded(call: Call, tensor: Tensor, margins: Sequence[tuple[int, int]], fill: float) -> Tensor:
    shape = tuple(size + before + after for size, (before, after) in zip(tensor.shape, margins, strict=True))
    inputs = [tensor, constant(margins)]
    if fill == 0:
        return call.lowering.emit("PAD", inputs, like(tensor, shape))
    if grid := tensor.quantisation:
        limits = np.iinfo(grid.dtype)
        fill = np.clip(np.rint(fill / grid.scales[0]) + grid.zeros[0], limits.min, limits.max)
    return call.lowering.emit("PADV2", [*inputs, constant([fill], tensor.dtype, grid)], like(tensor, shape))


def _leading_order(call: Call) -> Order:
    """The axis order of the first computed operand that has the result's rank."""
    rank = len(call.shape)
    orders = (each.order for each in call.operands if each.tensor.data is None and len(each.order) == rank)
    return next(orders, natural(rank))


def _arithmetic(call: Call) -> Value:
    lowering, order = call.lowering, _leading_order(call)
    if len(call.operands) != 2:
        raise call.node.refusal(f"it has {len(call.operands)} inputs, and the kernel takes 2")
    inputs = []
    for operand in call.operands:
        if missing := len(order) - len(operand.order):
            plain = lowering.arranged(operand, natural(len(operand.order)))
            operand = Value.plain(lowering.reshaped(plain, (1,) * missing + plain.shape))
        inputs.append(lowering.arranged(operand, order))
    name = (_ARITHMETIC | _FLOAT_ARITHMETIC)[call.node.operator]
    return Value(lowering.emit(name, inputs, call.result(order), activation=call.activation), order)


def _function(call: Call) -> Value:
    node, (x,) = call.node, call.operands
    if node.operator == "Elu":
        node.insist("alpha", 1.0)
    options = {"alpha": node.attribute("alpha", 0.01)} if node.operator == "LeakyRelu" else {}
    return Value(call.lowering.emit(_FUNCTIONS[node.operator], [x.tensor], call.result(x.order), **options), x.order)


def _reciprocal(call: Call) -> Value:
    (x,) = call.operands
    inputs = [constant(1, "float32"), x.tensor]
    return Value(call.lowering.emit("DIV", inputs, call.result(x.order), activation="NONE"), x.order)


def _activation(call: Call) -> Value:
    (x,) = call.operands
    name = call.lowering.activation(call.node)
    if name is None:
        raise call.node.refusal("its min and max must be 0 and 6, -1 and 1, or 0 and no limit")
    return Value(call.lowering.emit(name, [x.tensor], call.result(x.order)), x.order)


def _squashing(call: Call) -> Value:
    (x,) = call.operands
    name, scale, steps_below_zero = _SQUASHING[call.node.operator]
    result = call.lowering.emit(name, [x.tensor], _on_fixed_grid(call, x.order, scale, steps_below_zero))
    return Value(call.lowering.quantised(result, call.grid), x.order)


def _softmax(call: Call) -> Value:
    (x,) = call.operands
    flattens = call.lowering.source.opset < 13
    axis = call.node.attribute("axis", 1 if flattens else -1) % len(x.order)
    if flattens and math.prod(call.shape[axis + 1 :]) > 1:
        raise call.node.refusal(f"before opset 13, axis={axis} spans several axes")
    order = (*(other for other in x.order if other != axis), axis)  # the kernel works along the last
    result = _on_fixed_grid(call, order, 1 / 256, 0)
    call.lowering.emit("SOFTMAX", [call.lowering.arranged(x, order)], result, beta=1.0)
    return Value(call.lowering.quantised(result, call.grid), order)


def _on_fixed_grid(call: Call, order: Order, scale: float, steps_below_zero: int) -> Tensor:
    """The result of a kernel that has a grid of its own. Only a grid as coarse can be reached from there."""
    if call.grid is None:
        return call.result(order)
    if call.grid.scales[0] < scale:
        raise call.node.refusal(f"its output's scale is finer than the integer kernel's 1/{1 / scale:g}")
    zero = np.iinfo(call.grid.dtype).min + steps_below_zero
    return replace(call.result(order), quantisation=Quantisation(call.grid.dtype, (scale,), (zero,)))


def _concat(call: Call) -> Value:
    lowering, order = call.lowering, _leading_order(call)
    inputs = [lowering.arranged(operand, order) for operand in call.operands]
    if call.grid and call.grid.dtype == "int8":  # only the uint8 kernel rescales
        inputs = [lowering.quantised(tensor, call.grid) for tensor in inputs]
    axis = order.index(call.node.attribute("axis") % len(order))
    return Value(lowering.emit("CONCATENATION", inputs, call.result(order), axis=axis), order)


def _pad(call: Call) -> Value:
    node, (x,) = call.node, call.operands
    node.insist("mode", "constant")
    given, filler, axes = (call.constant(at, role) for at, role in enumerate(("pads", "constant_value", "axes"), 1))
    pads = node.attribute("pads") if given is None else given.tolist()
    fill = node.attribute("value", 0.0) if filler is None else filler.item()
    if min(pads, default=0) < 0:
        raise node.refusal(f"its pads {pads} are negative")
    margins = [(0, 0)] * len(x.order)
    for position, axis in enumerate(range(len(x.order)) if axes is None else axes.tolist()):
        margins[x.axis(axis)] = pads[position], pads[position + len(pads) // 2]
    # Rescaled first, so that the fill is rounded once, onto the grid that it must fit.
    return Value(padded(call, call.lowering.quantised(x.tensor, call.grid), margins, fill), x.order)


def _reshape(call: Call) -> Value:
    """Also Flatten, Squeeze and Unsqueeze: shape inference has already read their parameters."""
    lowering, (x,) = call.lowering, call.operands
    for name in ("allowzero", "axis", "axes"):
        call.node.attribute(name)
    if math.prod(x.shape) != math.prod(call.shape):
        raise call.node.refusal(f"its shape {list(call.shape)} does not fit its input {list(x.shape)}")
    order = natural(len(x.order))
    tensor = x.tensor if x.reads_as(order) else lowering.arranged(x, order)
    return Value.plain(lowering.quantised(lowering.reshaped(tensor, call.shape), call.grid))


def _transpose(call: Call) -> Value:
    """Also Identity. Only the note of the axis order changes; data moves when a kernel needs it to."""
    (x,) = call.operands
    axes = list(range(len(x.order)))
    perm = call.node.attribute("perm", axes[::-1]) if call.node.operator == "Transpose" else axes
    return Value(call.lowering.quantised(x.tensor, call.grid), tuple(perm.index(axis) for axis in x.order))


def _fully_connected(call: Call) -> Value:
    """Gemm, and MatMul by a constant matrix."""
    lowering, node, (x, matrix) = call.lowering, call.node, call.operands
    if node.operator == "Gemm":
        node.insist("alpha", 1.0)
        node.insist("beta", 1.0)
    if len(matrix.order) != 2 or not x.order:
        raise node.refusal("its second input is not a matrix")
    weights, bias = filter_and_bias(call, (0, 1) if node.attribute("transB", 0) else (1, 0))
    rows = lowering.arranged(x, (1, 0) if node.attribute("transA", 0) else natural(len(x.order)))
    if rows.shape[-1] != weights.shape[1]:
        raise node.refusal("its weights do not fit its input")
    result = call.result(natural(len(call.shape)))
    flat = replace(result, shape=(math.prod(rows.shape[:-1]), weights.shape[0]))
    # The kernel flattens its input into rows by itself, but onert's takes no vector.
    if len((rows := lowering.before_reshape(rows)).shape) < 2:
        rows = lowering.reshaped(rows, (flat.shape[0], weights.shape[1]))
    lowering.emit("FULLY_CONNECTED", [rows, weights, bias], flat, activation=call.activation)
    return Value.plain(flat if flat.shape == result.shape else lowering.reshaped(flat, result.shape))


def _mean(call: Call) -> Value:
    node, (x,) = call.node, call.operands
    rank = len(x.order)
    if node.operator == "GlobalAveragePool":
        axes, keep = list(range(2, rank)), True
    else:
        given = call.constant(1, "axes")
        axes, keep = node.attribute("axes", []) if given is None else given.tolist(), node.attribute("keepdims", 1)
        if not node.attribute("noop_with_empty_axes", 0):
            axes = axes or list(range(rank))
    if not axes:
        raise node.refusal("it has no axes to reduce")
    order = x.order if keep else _without(x.order, axes)
    inputs = [x.tensor, constant(sorted({x.axis(axis) for axis in axes}))]
    return Value(call.lowering.emit("MEAN", inputs, call.result(order), keep_dims=bool(keep)), order)


def _arg_max(call: Call) -> Value:
    lowering, node, (x,) = call.lowering, call.node, call.operands
    node.insist("select_last_index", 0)
    axis = node.attribute("axis", 0)
    stored = x.axis(axis)
    indices = Tensor(x.tensor.shape[:stored] + x.tensor.shape[stored + 1 :], "int64")
    lowering.emit("ARG_MAX", [x.tensor, constant([stored])], indices, output_type=TENSOR_TYPES.index("int64"))
    if node.attribute("keepdims", 1):
        return Value(lowering.reshaped(indices, permuted(call.shape, x.order)), x.order)
    return Value(indices, _without(x.order, [axis]))


def _without(order: Order, axes: Sequence[int]) -> Order:
    """The order of what is left when these ONNX axes are removed."""
    left = [axis for axis in order if axis not in {removed % len(order) for removed in axes}]
    return tuple(sorted(left).index(axis) for axis in left)


RULES = {
    **dict.fromkeys(_ARITHMETIC, Rule(_arithmetic, operands=2, fuses=True)),
    **dict.fromkeys(_FLOAT_ARITHMETIC, Rule(_arithmetic, operands=None, floats_only=True)),
    **dict.fromkeys(_FUNCTIONS, Rule(_function, floats_only=True)),
    **dict.fromkeys(_SQUASHING, Rule(_squashing)),
    **dict.fromkeys(("Clip", "Relu"), Rule(_activation)),
    **dict.fromkeys(("Flatten", "Reshape", "Squeeze", "Unsqueeze"), Rule(_reshape)),
    **dict.fromkeys(("Gemm", "MatMul"), Rule(_fully_connected, operands=2, weighted=True, fuses=True)),
    **dict.fromkeys(("GlobalAveragePool", "ReduceMean"), Rule(_mean)),
    **dict.fromkeys(("Identity", "Transpose"), Rule(_transpose)),
    "ArgMax": Rule(_arg_max, gives_indices=True),
    "Concat": Rule(_concat, operands=None),
    "Pad": Rule(_pad),
    "Reciprocal": Rule(_reciprocal, floats_only=True),
    "Softmax": Rule(_softmax),
}
