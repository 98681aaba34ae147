"""MIL's operations that pick, repeat and count elements."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from opgold.errors import BadInput
from opgold.runtimes.coreml.windows import Array


def _within(indices: Array, size: int) -> Array:
    if ((indices < -size) | (indices >= size)).any():
        raise BadInput(f"An index lies outside a table of {size}, which Core ML leaves undefined. Choose other inputs.")
    return indices


def _gather(x: Array, indices: Array, axis: Array, batch_dims: Array = 0, validate_indices: Array = False) -> Array:
    axis = int(axis) % x.ndim
    if batch_dims:
        return np.stack([_gather(rows, chosen, axis - 1, batch_dims - 1) for rows, chosen in zip(x, indices)])
    return np.take(x, _within(indices, x.shape[axis]), axis)


def _gather_along_axis(x: Array, indices: Array, axis: Array, validate_indices: Array = False) -> Array:
    return np.take_along_axis(x, _within(indices, x.shape[int(axis)]), int(axis))


def _gather_nd(x: Array, indices: Array, batch_dims: Array = 0, validate_indices: Array = False) -> Array:
    if batch_dims:
        return np.stack([_gather_nd(rows, chosen, batch_dims - 1) for rows, chosen in zip(x, indices)])
    return x[tuple(map(_within, np.moveaxis(indices, -1, 0), x.shape))]


def _slice_by_index(
    x: Array,
    begin: Array,
    end: Array,
    stride: Array = None,
    begin_mask: Array = None,
    end_mask: Array = None,
    squeeze_mask: Array = None,
) -> Array:
    def part(axis: int) -> slice | int:
        start = None if begin_mask is not None and begin_mask[axis] else int(begin[axis])
        if squeeze_mask is not None and squeeze_mask[axis]:
            return start or 0
        stop = None if end_mask is not None and end_mask[axis] else int(end[axis])
        return slice(start, stop, None if stride is None else int(stride[axis]))

    return x[tuple(map(part, range(x.ndim)))]


def _slice_by_size(x: Array, begin: Array, size: Array) -> Array:
    starts = np.where(begin < 0, begin + x.shape, begin)
    return x[tuple(slice(start, None if count < 0 else start + count) for start, count in zip(starts, size))]


def _one_hot(indices: Array, one_hot_vector_size: Array, axis: Array, on_value: Array, off_value: Array) -> Array:
    hot = indices[..., None] == np.arange(one_hot_vector_size)
    values: Array = np.where(hot, on_value, off_value)
    return np.moveaxis(values, -1, int(axis))


def _band_part(x: Array, lower: Array, upper: Array) -> Array:
    """A negative count of diagonals keeps that whole triangle."""
    rows, columns = np.indices(x.shape[-2:])
    return np.where(((lower < 0) | (rows - columns <= lower)) & ((upper < 0) | (columns - rows <= upper)), x, 0)


KERNELS: dict[str, Callable[..., Array]] = {
    "gather": _gather,
    "gather_along_axis": _gather_along_axis,
    "gather_nd": _gather_nd,
    "slice_by_index": _slice_by_index,
    "slice_by_size": _slice_by_size,
    "one_hot": _one_hot,
    "band_part": _band_part,
    "shape": lambda x: np.array(x.shape),
    "tile": lambda x, reps: np.tile(x, reps),
    "stack": lambda values, axis: np.stack(values, int(axis)),
    "fill": lambda shape, value: np.full(shape, value),
    "fill_like": lambda ref_tensor, value: np.full(ref_tensor.shape, value),
    "range_1d": lambda start, end, step: np.arange(start, end, step),
}
