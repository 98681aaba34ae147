"""MIL's operations that expand the weights which `coremltools.optimize` has quantised or palettised."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from opgold.runtimes.coreml.windows import Array
from opgold.worker.backend import Missing


def _affine_dequantize(quantized_data: Array, zero_point: Array, scale: Array, axis: Array) -> Array:
    shape = [-1 if each == axis % quantized_data.ndim else 1 for each in range(quantized_data.ndim)]
    return (quantized_data.astype(np.float64) - zero_point.reshape(shape)) * scale.reshape(shape)


def _blocks(table: Array, shape: tuple[int, ...]) -> tuple[Array, ...]:
    """For each element, the index of its block's entry."""
    return np.ix_(*(np.arange(size) // (size // count) for size, count in zip(shape, table.shape)))


def _blockwise_shift_scale(data: Array, scale: Array, offset: Array = None) -> Array:
    blocks = _blocks(scale, data.shape)
    return (data.astype(np.float64) - (0 if offset is None else offset[blocks])) * scale[blocks]


def _lut_to_dense(indices: Array, lut: Array, shape: Array = None, vector_axis: Array = None) -> Array:
    if shape is not None:  # before iOS18, its indices are bytes that it unpacks itself
        return lut[unpacked(indices, int(math.log2(lut.size)), math.prod(shape.tolist()))].reshape(shape)
    if lut.shape[-1] > 1:
        raise Missing("coreml:emulated lacks palettes of vectors. Run this model on a Mac, with the runtime coreml.")
    return lut[(*_blocks(lut, indices.shape), indices, 0)]


def unpacked(data: Array, bits: int, count: int) -> Array:
    """Elements narrower than a byte are packed, the first in the lowest bits."""
    fields = np.unpackbits(data.view(np.uint8), bitorder="little")[: count * bits].reshape(count, bits)
    values = np.packbits(fields, axis=1, bitorder="little")[:, 0]
    return (values << (8 - bits)).view(np.int8) >> (8 - bits) if data.dtype == np.int8 else values


KERNELS: dict[str, Callable[..., Array]] = {
    "constexpr_affine_dequantize": _affine_dequantize,
    "constexpr_blockwise_shift_scale": _blockwise_shift_scale,
    "constexpr_cast": lambda source_val, output_dtype: source_val,
    "constexpr_lut_to_dense": _lut_to_dense,
}
