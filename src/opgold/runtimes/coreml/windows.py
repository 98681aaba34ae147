"""MIL's convolutions and pools, in any number of spatial dimensions."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from opgold.worker.backend import Missing

Array = Any
Pads = list[tuple[int, int]]  # before and after, for each spatial dimension


def conv(
    x: Array,
    weight: Array,
    strides: Array,
    pad_type: str,
    pad: Array,
    dilations: Array,
    groups: Array,
    bias: Array = None,
) -> Array:
    kernel = weight.shape[2:]
    spans = _spans(kernel, dilations)
    x = _padded(x, _pads(pad_type, pad, _same_totals(x.shape[2:], spans, strides)), 0)
    sizes = _counts(x.shape[2:], spans, strides)
    filters = weight.reshape(int(groups), -1, *weight.shape[1:])
    # A depthwise convolution multiplies 1×1 matrices, at which matmul is slow.
    product = np.multiply if weight.shape[1] == 1 else np.matmul
    y = sum(
        product(np.ascontiguousarray(filters[(..., *tap)]), x[place].reshape(len(x), int(groups), weight.shape[1], -1))
        for tap, place in _taps(kernel, dilations, strides, sizes)
    )
    return _biased(np.reshape(y, (len(x), len(weight), *sizes)), bias)


def conv_transpose(
    x: Array,
    weight: Array,
    strides: Array,
    pad_type: str,
    pad: Array,
    dilations: Array,
    groups: Array,
    bias: Array = None,
    output_shape: Array = None,
) -> Array:
    """The gradient of the conv that takes `output_shape` to the shape of `x`."""
    kernel, counts = weight.shape[2:], np.array(x.shape[2:])
    full = (counts - 1) * strides + _spans(kernel, dilations)
    y = np.zeros((len(x), weight.shape[1] * int(groups), *full))
    filters = weight.reshape(int(groups), -1, *weight.shape[1:]).swapaxes(1, 2)
    columns = x.reshape(len(x), int(groups), filters.shape[2], -1)
    for tap, place in _taps(kernel, dilations, strides, counts):
        y[place] += (filters[(..., *tap)] @ columns).reshape(*y.shape[:2], *counts)

    if output_shape is not None:
        sizes = output_shape[2:]
    elif pad_type.startswith("same"):
        sizes = counts * strides
    else:
        sizes = full - np.sum(_pads(pad_type, pad, full), axis=1)
    starts = [before for before, _ in _pads(pad_type, pad, np.maximum(full - sizes, 0))]
    y = _padded(y, [(0, max(beyond, 0)) for beyond in starts + sizes - full], 0)
    return _biased(y[(..., *(slice(start, start + size) for start, size in zip(starts, sizes)))], bias)


def max_pool(x: Array, kernel_sizes: Array, strides: Array, pad_type: str, pad: Array, ceil_mode: Array) -> Array:
    pads, overhang = _pool_pads(x, kernel_sizes, strides, pad_type, pad, ceil_mode)
    return np.max(_windows(_padded(_padded(x, pads, -np.inf), overhang, -np.inf), kernel_sizes, strides), axis=0)


def avg_pool(
    x: Array,
    kernel_sizes: Array,
    strides: Array,
    pad_type: str,
    pad: Array,
    ceil_mode: Array,
    exclude_padding_from_average: Array,
) -> Array:
    pads, overhang = _pool_pads(x, kernel_sizes, strides, pad_type, pad, ceil_mode)
    counted = _padded(np.ones((1, 1, *x.shape[2:])), pads, 0 if exclude_padding_from_average else 1)
    total, count = (
        sum(_windows(_padded(values, overhang, 0), kernel_sizes, strides)) for values in (_padded(x, pads, 0), counted)
    )
    return total / count


def _pool_pads(x: Array, kernel: Array, strides: Array, pad_type: str, pad: Array, ceil: Array) -> tuple[Pads, Pads]:
    """The padding that was asked for, and how far beyond it `ceil_mode` puts the last window."""
    pads = _pads(pad_type, pad, _same_totals(x.shape[2:], kernel, strides))
    overhang = []
    for size, span, stride, (before, after) in zip(x.shape[2:], kernel, strides, pads):
        padded = before + size + after
        beyond = (span - padded) % stride if ceil else 0
        starts_in_padding = before + after > 0 and padded + beyond - span >= before + size
        overhang.append((0, 0 if starts_in_padding else beyond))
    return pads, overhang


def _windows(x: Array, kernel: Array, strides: Array) -> list[Array]:
    counts = _counts(x.shape[2:], kernel, strides)
    return [x[place] for _, place in _taps(kernel, np.ones_like(kernel), strides, counts)]


def _taps(kernel: Array, dilations: Array, strides: Array, counts: Array) -> Iterator[tuple[Array, Array]]:
    """Each position in the kernel, with the index of the elements that it meets."""
    for tap in itertools.product(*map(range, kernel)):
        starts = np.multiply(tap, dilations)
        yield tap, (..., *map(slice, starts, starts + (counts - 1) * strides + 1, strides))


def _spans(kernel: Sequence[int], dilations: Array) -> Array:
    return (np.array(kernel) - 1) * dilations + 1


def _counts(padded_sizes: Sequence[int], spans: Array, strides: Array) -> Array:
    return (np.array(padded_sizes) - spans) // strides + 1


def _same_totals(sizes: Sequence[int], spans: Array, strides: Array) -> Array:
    return np.maximum((np.array(sizes) - 1) // strides * strides + spans - sizes, 0)


def _pads(pad_type: str, pad: Array, same_totals: Array) -> Pads:
    """`pad` counts only with the type custom, as in the Builder's own shape inference."""
    if pad_type == "custom":
        return list(zip(pad[::2], pad[1::2]))
    if pad_type == "valid":
        return [(0, 0) for _ in same_totals]
    if pad_type == "same":
        return [(total // 2, total - total // 2) for total in same_totals]
    if pad_type == "same_lower":
        return [(total - total // 2, total // 2) for total in same_totals]
    raise Missing(f"coreml:emulated does not know the pad_type {pad_type!r}.")


def _padded(x: Array, pads: Pads, value: float) -> Array:
    return np.pad(x, [(0, 0), (0, 0), *pads], constant_values=value) if np.any(pads) else x


def _biased(y: Array, bias: Array) -> Array:
    return y if bias is None else y + per_channel(bias, y)


def per_channel(values: Array, x: Array) -> Array:
    return np.reshape(values, (-1,) + (1,) * (x.ndim - 2))
