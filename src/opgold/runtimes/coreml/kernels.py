"""MIL's operations in numpy: those that the lowering writes, and those that coremltools makes of common networks.

A kernel's arguments are the operation's parameters. It has a default only where the Builder leaves one out.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from opgold.runtimes.coreml import indexing, weights, windows
from opgold.runtimes.coreml.windows import Array, per_channel

_erf = np.vectorize(math.erf, otypes=[np.float64])


def _sigmoid(x: Array) -> Array:
    return 1 / (1 + np.exp(-x))


def _unary(function: Callable[[Array], Array]) -> Callable[..., Array]:
    return lambda x: function(x)


def _binary(function: Callable[[Array, Array], Array]) -> Callable[..., Array]:
    return lambda x, y: function(x, y)


def _reduction(function: Callable[..., Array]) -> Callable[..., Array]:
    def kernel(x: Array, keep_dims: Array, axes: Array = None) -> Array:
        return function(x, axis=None if axes is None else tuple(axes), keepdims=bool(keep_dims))

    return kernel


def _index_of(function: Callable[..., Array]) -> Callable[..., Array]:
    # The declared type of the result already says what output_dtype does.
    return lambda x, axis, keep_dims, output_dtype=None: function(x, axis=int(axis), keepdims=bool(keep_dims))


def _log_sum_exp(x: Array, axis: Any, keepdims: bool) -> Array:
    peak = np.max(x, axis=axis, keepdims=True)
    result = peak + np.log(np.sum(np.exp(x - peak), axis=axis, keepdims=True))
    return result if keepdims else np.squeeze(result, axis)


def _softmax(x: Array, axis: Array) -> Array:
    powers = np.exp(x - np.max(x, axis=int(axis), keepdims=True))
    return powers / np.sum(powers, axis=int(axis), keepdims=True)


def _gelu(x: Array, mode: str) -> Array:
    if mode == "TANH_APPROXIMATION":
        return x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))
    if mode == "SIGMOID_APPROXIMATION":
        return x * _sigmoid(1.702 * x)
    return x / 2 * (1 + _erf(x / math.sqrt(2)))


def _matmul(x: Array, y: Array, transpose_x: Array, transpose_y: Array) -> Array:
    return (x.swapaxes(-1, -2) if transpose_x else x) @ (y.swapaxes(-1, -2) if transpose_y else y)


def _attention(query: Array, key: Array, value: Array, attn_mask: Array = None) -> Array:
    scores = query @ key.swapaxes(-1, -2) / math.sqrt(query.shape[-1])
    if attn_mask is not None:
        scores = np.where(attn_mask, scores, -np.inf) if attn_mask.dtype == bool else scores + attn_mask
    return _softmax(scores, -1) @ value


def _cumsum(x: Array, axis: Array, exclusive: Array, reverse: Array) -> Array:
    turned = np.flip(x, int(axis)) if reverse else x
    sums = np.cumsum(turned, int(axis)) - (turned if exclusive else 0)
    return np.flip(sums, int(axis)) if reverse else sums


def _batch_norm(x: Array, mean: Array, variance: Array, epsilon: Array, gamma: Array = 1, beta: Array = 0) -> Array:
    return (x - per_channel(mean, x)) * per_channel(gamma / np.sqrt(variance + epsilon), x) + per_channel(beta, x)


def _standardised(x: Array, axes: tuple[int, ...], epsilon: Array) -> Array:
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + epsilon)


def _instance_norm(x: Array, epsilon: Array, gamma: Array = 1, beta: Array = 0) -> Array:
    return _standardised(x, tuple(range(2, x.ndim)), epsilon) * per_channel(gamma, x) + per_channel(beta, x)


def _layer_norm(x: Array, axes: Array, epsilon: Array, gamma: Array = None, beta: Array = None) -> Array:
    shape = [size if axis in axes % x.ndim else 1 for axis, size in enumerate(x.shape)]
    y = _standardised(x, tuple(axes), epsilon)
    return y * (1 if gamma is None else gamma.reshape(shape)) + (0 if beta is None else beta.reshape(shape))


def _concat(values: list[Array], axis: Array, interleave: Array) -> Array:
    values = [np.atleast_1d(each) for each in values]  # a flexible shape is put together from scalars
    joined = np.concatenate(values, int(axis))
    return np.stack(values, int(axis) % joined.ndim + 1).reshape(joined.shape) if interleave else joined


def _split(x: Array, axis: Array, num_splits: Array = None, split_sizes: Array = None) -> list[Array]:
    return list(np.split(x, int(num_splits) if split_sizes is None else np.cumsum(split_sizes)[:-1], int(axis)))


def _pad(x: Array, pad: Array, mode: str, constant_val: Array) -> Array:
    widths = [(0, 0)] * (x.ndim - len(pad) // 2) + list(zip(pad[::2], pad[1::2]))
    if mode == "constant":
        return np.pad(x, widths, constant_values=constant_val)
    return np.pad(x, widths, "edge") if mode == "replicate" else np.pad(x, widths, "reflect")


def _reshape(x: Array, shape: Array) -> Array:
    """A zero keeps a size of `x`, counting dimensions from the right."""
    return x.reshape([size or x.shape[axis - len(shape)] for axis, size in enumerate(shape)])


def _pixel_shuffle(x: Array, upscale_factor: Array) -> Array:
    (batch, _, height, width), factor = x.shape, int(upscale_factor)
    blocks = x.reshape(batch, -1, factor, factor, height, width)
    return blocks.transpose(0, 1, 4, 2, 5, 3).reshape(batch, -1, height * factor, width * factor)


KERNELS: dict[str, Callable[..., Array]] = {
    **{name: _unary(getattr(np, name)) for name in ("abs", "ceil", "cos", "exp", "floor", "sin", "sqrt", "tanh")},
    **{name: _unary(getattr(np, name)) for name in ("cosh", "sign", "sinh", "tan")},
    **{f"a{name}": _unary(getattr(np, f"arc{name}")) for name in ("cos", "sin", "tan", "tanh")},
    "erf": _unary(_erf),
    "square": _unary(np.square),
    "log": lambda x, epsilon: np.log(x + epsilon),
    "inverse": lambda x, epsilon: 1 / (x + epsilon),
    "rsqrt": lambda x, epsilon: 1 / np.sqrt(x + epsilon),
    "add": _binary(np.add),
    "sub": _binary(np.subtract),
    "mul": _binary(np.multiply),
    "real_div": _binary(np.divide),
    "pow": _binary(np.power),
    "maximum": _binary(np.maximum),
    "minimum": _binary(np.minimum),
    "floor_div": _binary(np.floor_divide),
    **{name: _binary(getattr(np, name)) for name in ("equal", "not_equal", "greater", "greater_equal", "less")},
    **{name: _binary(getattr(np, name)) for name in ("less_equal", "logical_and", "logical_or", "logical_xor")},
    "logical_not": _unary(np.logical_not),
    "sign": _unary(np.sign),
    "select": lambda cond, a, b: np.where(cond, a, b),
    "clip": lambda x, alpha, beta: np.minimum(np.maximum(x, alpha), beta),
    "elu": lambda x, alpha: np.where(x > 0, x, alpha * np.expm1(x)),
    "gelu": _gelu,
    "leaky_relu": lambda x, alpha: np.where(x >= 0, x, alpha * x),
    "prelu": lambda x, alpha: np.where(x >= 0, x, per_channel(alpha, x) * x),
    "relu": lambda x: np.maximum(x, 0),
    "relu6": lambda x: np.clip(x, 0, 6),
    "sigmoid": _sigmoid,
    "sigmoid_hard": lambda x, alpha, beta: np.clip(alpha * x + beta, 0, 1),
    "silu": lambda x: x * _sigmoid(x),
    "softmax": _softmax,
    "softplus": lambda x: np.logaddexp(x, 0),
    "softsign": lambda x: x / (1 + np.abs(x)),
    "conv": windows.conv,
    "conv_transpose": windows.conv_transpose,
    "avg_pool": windows.avg_pool,
    "max_pool": windows.max_pool,
    "linear": lambda x, weight, bias: x @ weight.T + bias,
    "matmul": _matmul,
    "scaled_dot_product_attention": _attention,
    "batch_norm": _batch_norm,
    "instance_norm": _instance_norm,
    "layer_norm": _layer_norm,
    **{f"reduce_{name}": _reduction(getattr(np, name)) for name in ("max", "mean", "min", "prod", "sum")},
    "reduce_l2_norm": _reduction(lambda x, **how: np.sqrt(np.sum(x * x, **how))),
    "reduce_sum_square": _reduction(lambda x, **how: np.sum(x * x, **how)),
    "cumsum": _cumsum,
    "reduce_log_sum_exp": _reduction(_log_sum_exp),
    "reduce_argmax": _index_of(np.argmax),
    "reduce_argmin": _index_of(np.argmin),
    "cast": lambda x, dtype: x,  # every result is converted to its declared type
    "identity": lambda x: x,
    "concat": _concat,
    "expand_dims": lambda x, axes: np.expand_dims(x, tuple(axes)),
    "pad": _pad,
    "pixel_shuffle": _pixel_shuffle,
    "reshape": _reshape,
    "split": _split,
    "squeeze": lambda x, axes=None: np.squeeze(x, None if axes is None else tuple(axes)),
    "transpose": lambda x, perm: x.transpose(perm),
    **indexing.KERNELS,
    **weights.KERNELS,
}
