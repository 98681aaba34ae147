"""Pools and convolutions."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx.reference.op_run import OpRun

Array = NDArray[Any]

_MOST_UNFOLDED = 1 << 23  # values that a convolution may copy out of its windows at once


@dataclass(frozen=True)
class _Axis:
    """The windows of a pool along one spatial axis."""

    size: int
    kernel: int
    stride: int
    dilation: int
    before: int
    after: int
    windows: int

    def positions(self) -> Array:
        """The input position of each (tap, window). Those outside 0..size-1 are padding or overhang."""
        return np.arange(self.kernel)[:, None] * self.dilation + np.arange(self.windows) * self.stride - self.before


def _axes(sizes: Sequence[int], pool: dict[str, Any]) -> list[_Axis]:
    rank = len(sizes)
    pads, auto_pad = pool.get("pads") or [0] * 2 * rank, pool.get("auto_pad") or "NOTSET"
    strides, dilations = (pool.get(name) or [1] * rank for name in ("strides", "dilations"))
    axes = []
    for size, kernel, stride, dilation, before, after in zip(
        sizes, pool["kernel_shape"], strides, dilations, pads[:rank], pads[rank:], strict=True
    ):
        span = (kernel - 1) * dilation + 1
        if auto_pad.startswith("SAME"):
            windows = math.ceil(size / stride)
            total = max((windows - 1) * stride + span - size, 0)
            before = total // 2 if auto_pad == "SAME_UPPER" else total - total // 2
            after = total - before
        elif auto_pad == "VALID":
            before, after, windows = 0, 0, (size - span) // stride + 1
        elif pool.get("ceil_mode"):
            windows = math.ceil((size + before + after - span) / stride) + 1
            if (windows - 1) * stride >= size + before:  # it would start in the right padding
                windows -= 1
        else:
            windows = (size + before + after - span) // stride + 1
        axes.append(_Axis(size, kernel, stride, dilation, before, after, max(windows, 0)))
    return axes


def _spatial(picks: Iterable[slice]) -> Any:
    """An index for the last axes."""
    return (..., *picks)


def _taps(x: Array, axes: list[_Axis], fill: Any) -> Iterator[Array]:
    """For each position in the kernel, the value that it meets in every window."""
    widths = [(axis.before, max(int(axis.positions().max(initial=0)) + 1 - axis.size, 0)) for axis in axes]
    padded = np.pad(x, [(0, 0), (0, 0), *widths], constant_values=fill) if np.any(widths) else x
    for tap in itertools.product(*(range(axis.kernel) for axis in axes)):
        starts = [index * axis.dilation for index, axis in zip(tap, axes, strict=True)]
        picks = [slice(at, at + axis.windows * axis.stride, axis.stride) for at, axis in zip(starts, axes, strict=True)]
        yield padded[_spatial(picks)]


class AveragePool(OpRun):
    """With ceil_mode and count_include_pad, the reference also counts what overhangs the padding."""

    def _run(self, x: Array, **pool: Any) -> tuple[Array]:
        axes = _axes(x.shape[2:], pool)
        divisor = np.ones((), np.int64)
        for axis in axes:
            low, high = (-axis.before, axis.size + axis.after) if pool.get("count_include_pad") else (0, axis.size)
            positions = axis.positions()
            divisor = np.multiply.outer(divisor, ((positions >= low) & (positions < high)).sum(axis=0))
        total = sum(_taps(x.astype(np.promote_types(x.dtype, np.float32), copy=False), axes, 0))
        return ((total / divisor).astype(x.dtype),)


class MaxPool(OpRun):
    """The reference visits every element in Python, which takes seconds on a real network."""

    def _run(self, x: Array, **pool: Any) -> tuple[Array, ...]:
        axes = _axes(x.shape[2:], pool)
        lowest = np.iinfo(x.dtype).min if x.dtype.kind in "iu" else -np.inf
        best = np.full((*x.shape[:2], *(axis.windows for axis in axes)), lowest, x.dtype)
        for tap in _taps(x, axes, lowest):
            np.maximum(best, tap, out=best)
        if len(self.output) == 1:
            return (best,)
        plane = math.prod(x.shape[2:])
        within = np.arange(plane).reshape(x.shape[2:], order="F" if pool.get("storage_order") else "C")
        flat = np.arange(x.shape[0] * x.shape[1]).reshape(x.shape[:2] + (1,) * len(axes)) * plane + within
        where = np.full(best.shape, -1, np.int64)
        for tap, indices in zip(_taps(x, axes, lowest), _taps(flat, axes, -1), strict=True):
            where = np.where((where < 0) & ((tap == best) | (tap != tap)), indices, where)
        return best, where


class LpPool(OpRun):
    """The reference visits every element in Python, and miscounts windows that overhang."""

    def _run(self, x: Array, *, p: float, **pool: Any) -> tuple[Array]:
        powers = np.abs(x.astype(np.promote_types(x.dtype, np.float32))) ** p
        return (np.asarray(sum(_taps(powers, _axes(x.shape[2:], pool), 0)) ** (1 / p)).astype(x.dtype),)


class Conv(OpRun):
    """The reference holds every window at once, with its indices, which takes gigabytes on a large image."""

    def _run(self, x: Array, w: Array, bias: Array | None = None, **given: Any) -> tuple[Array]:
        return (convolved(x, w, bias, given),)


def convolved(x: Array, w: Array, bias: Array | None, given: dict[str, Any]) -> Array:
    axes, group = _axes(x.shape[2:], {**given, "kernel_shape": w.shape[2:]}), given["group"]
    if x.shape[1] != group * w.shape[1]:
        raise ValueError(f"{x.shape[1]} channels do not fit weights of shape {w.shape} in {group} groups")
    sizes = [axis.windows for axis in axes]
    places, terms, taps = math.prod(sizes), math.prod(w.shape[1:]), _taps(x, axes, 0)
    if w.shape[1] > 1 and len(x) * group * terms * places <= _MOST_UNFOLDED:  # one product is much faster than many
        first, *rest = taps
        unfolded = (np.stack([first, *rest], 2) if rest else first).reshape(len(x), group, terms, places)
        y = (w.reshape(group, len(w) // group, terms) @ unfolded).astype(x.dtype, copy=False)
    else:
        kernel = np.moveaxis(w.reshape(group, len(w) // group, w.shape[1], -1), -1, 0)
        y = np.zeros((len(x), group, len(w) // group, places), x.dtype)
        for weights, tap in zip(np.ascontiguousarray(kernel), taps, strict=True):
            columns = np.ascontiguousarray(tap).reshape(len(x), group, w.shape[1], places)
            y += weights * columns if w.shape[1] == 1 else weights @ columns
    result: Array = y.reshape(len(x), len(w), *sizes)
    return result if bias is None else result + bias.reshape(-1, *[1] * len(axes))


class ConvTranspose(OpRun):
    """With groups, the reference fails or gives every group the first one's bias."""

    def _run(self, x: Array, w: Array, bias: Array | None = None, **given: Any) -> tuple[Array]:
        rank, sizes, group = x.ndim - 2, np.array(x.shape[2:]), given["group"]
        if x.shape[1] != len(w):  # einsum would broadcast a single channel
            raise ValueError(f"{x.shape[1]} channels do not fit weights of shape {w.shape}")
        strides, dilations = (np.array(given.get(name) or [1] * rank) for name in ("strides", "dilations"))
        full = (sizes - 1) * strides + (np.array(w.shape[2:]) - 1) * dilations + 1 + (given.get("output_padding") or 0)
        before, after = np.reshape(given.get("pads") or [0] * 2 * rank, (2, rank))
        if given.get("output_shape") or given["auto_pad"].startswith("SAME"):
            total = full - (given["output_shape"][-rank:] if given.get("output_shape") else sizes * strides)
            cut = np.maximum(total, 0)  # a result that is too small grows at its end
            before = cut // 2 if given["auto_pad"] == "SAME_UPPER" else cut - cut // 2
            after = total - before
        y = np.zeros((len(x), group, w.shape[1], *(full - np.minimum(after, 0))), x.dtype)
        inputs, weights = x.reshape(len(x), group, -1, *sizes), w.reshape(group, -1, *w.shape[1:])
        for tap in np.ndindex(*w.shape[2:]):
            place = map(slice, tap * dilations, tap * dilations + (sizes - 1) * strides + 1, strides)
            y[_spatial(place)] += np.einsum("ngc...,gcm->ngm...", inputs, weights[(..., *tap)], optimize=True)
        y = y.reshape(len(x), -1, *y.shape[3:])[_spatial(map(slice, before, full - after))]
        return (y if bias is None else y + bias.reshape(-1, *[1] * rank),)
