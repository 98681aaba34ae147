"""Activations, elementwise arithmetic and reductions."""

import math
from functools import partial, reduce

import numpy as np

from opgold.formats.mil.from_onnx.node import Lowering, Node, Operand

_SAME_NAME = ("Abs", "Ceil", "Cos", "Erf", "Exp", "Floor", "Relu", "Sigmoid", "Sin", "Softplus", "Softsign", "Sqrt")
_TRIGONOMETRIC = ("Acos", "Asin", "Atan", "Atanh", "Cosh", "Sinh", "Tan", "Tanh")
_ELEMENTWISE = {
    "Add": "add",
    "Div": "real_div",
    "Max": "maximum",
    "Min": "minimum",
    "Mul": "mul",
    "Sub": "sub",
    "Sum": "add",
}


def _unary(op: str, *attributes: str) -> Lowering:
    return lambda node: node.call(
        op, x=node.input(), **{name: node.number(node.attribute(name)) for name in attributes}
    )


def _without_epsilon(op: str) -> Lowering:
    """By default MIL adds a little to the argument, as much as 1e-4 for inverse."""
    return lambda node: node.call(op, x=node.input(), epsilon=node.number(0))


def _elementwise(op: str, node: Node) -> Operand:
    operands = [node.input(index).operand for index in range(len(node.inputs))]
    return reduce(lambda x, y: node.call(op, x=x, y=y), operands)


def _mean(node: Node) -> Operand:
    return node.call("real_div", x=_elementwise("add", node), y=node.number(len(node.inputs)))


def _pow(node: Node) -> Operand:
    x, exponent = node.input(0), node.input(1)
    if exponent.dtype != x.dtype:
        raise node.refuse(f"its base is {x.dtype} and its exponent {exponent.dtype}")
    return node.call("pow", x=x, y=exponent)


def _selu(node: Node) -> Operand:
    return node.call("mul", x=_unary("elu", "alpha")(node), y=node.number(node.attribute("gamma")))


def _hard_swish(node: Node) -> Operand:
    gate = node.call("sigmoid_hard", x=node.input(), alpha=node.number(1 / 6), beta=node.number(0.5))
    return node.call("mul", x=node.input(), y=gate)


def _gelu(node: Node) -> Operand:
    exact = node.require("approximate", "none", "tanh") == "none"
    return node.call("gelu", x=node.input(), mode="EXACT" if exact else "TANH_APPROXIMATION")


def _prelu(node: Node) -> Operand:
    x, slope = node.input(0), node.input(1)
    if len(x.shape) == 4 and slope.constant is not None and (1, *slope.shape)[-4:] == (1, x.shape[1], 1, 1):
        return node.call("prelu", x=x, alpha=slope.constant.ravel())
    negative = node.call("mul", x=node.call("minimum", x=x, y=node.number(0)), y=slope)
    return node.call("add", x=node.call("relu", x=x), y=negative)


def _clip(node: Node) -> Operand:
    def bound(name: str, index: int) -> Operand | None:
        tensor, attribute = node.optional(index), node.attribute(name)
        return tensor.operand if tensor else None if attribute is None else node.number(attribute)

    y, low, high = node.input().operand, bound("min", 1), bound("max", 2)
    if isinstance(low, np.ndarray) and isinstance(high, np.ndarray) and low < high:
        return node.call("clip", x=y, alpha=node.number(low), beta=node.number(high))
    for op, limit in (("maximum", low), ("minimum", high)):
        if limit is not None:
            y = node.call(op, x=y, y=limit)
    return y


def _softmax(node: Node, *, logarithm: bool) -> Operand:
    x = node.input()
    axis = node.attribute("axis") % len(x.shape)
    # Before opset 13 it spans the axis and all those after it.
    flattened = node.schema.since_version < 13 and axis < len(x.shape) - 1
    rows = node.reshaped(x, [*x.shape[:axis], math.prod(x.shape[axis:])]) if flattened else x.operand
    if logarithm:
        # Without the shift, rounding the sum at the size of large inputs would swamp a small result.
        shifted = node.call("sub", x=rows, y=node.call("reduce_max", x=rows, axes=[axis], keep_dims=True))
        y = node.call("sub", x=shifted, y=node.call("reduce_log_sum_exp", x=shifted, axes=[axis], keep_dims=True))
    else:
        y = node.call("softmax", x=rows, axis=axis)
    return node.reshaped(y, x.shape) if flattened else y


def _reduce(op: str, node: Node) -> Operand:
    x = node.input()
    axes, keep_dims = node.setting("axes", 1), bool(node.attribute("keepdims"))
    if (node.attribute("noop_with_empty_axes") and not axes) or not x.shape:
        return x.operand
    axes = sorted({axis % len(x.shape) for axis in axes or range(len(x.shape))})
    return node.call(op, x=x, axes=axes, keep_dims=keep_dims)


def _index_of(op: str, node: Node) -> Operand:
    node.require("select_last_index", 0)
    return node.call(op, x=node.input(), axis=node.attribute("axis"), keep_dims=bool(node.attribute("keepdims")))


LOWERINGS: dict[str, Lowering] = {
    **{name: _unary(name.lower()) for name in (*_SAME_NAME, *_TRIGONOMETRIC, "Sign")},
    **{name: partial(_elementwise, op) for name, op in _ELEMENTWISE.items()},
    **{f"Reduce{name}": partial(_reduce, f"reduce_{name.lower()}") for name in ("Max", "Mean", "Min", "Sum")},
    "ArgMax": partial(_index_of, "reduce_argmax"),
    "ArgMin": partial(_index_of, "reduce_argmin"),
    "Clip": _clip,
    "Elu": _unary("elu", "alpha"),
    "Gelu": _gelu,
    "HardSigmoid": _unary("sigmoid_hard", "alpha", "beta"),
    "HardSwish": _hard_swish,
    "LeakyRelu": _unary("leaky_relu", "alpha"),
    "Log": _without_epsilon("log"),
    "LogSoftmax": partial(_softmax, logarithm=True),
    "Mean": _mean,
    "Neg": lambda node: node.call("mul", x=node.input(), y=node.number(-1)),
    "Pow": _pow,
    "PRelu": _prelu,
    "Reciprocal": _without_epsilon("inverse"),
    "Selu": _selu,
    "Softmax": partial(_softmax, logarithm=False),
}
