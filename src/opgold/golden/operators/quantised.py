"""Quantisation, and arithmetic on its integers."""

from typing import Any

import ml_dtypes
import numpy as np
from onnx import TensorProto, helper, numpy_helper
from onnx.reference.op_run import OpRun

from opgold.golden.operators.windows import Array, convolved
from opgold.golden.unknown import Undetermined, Unknown


def _spread(values: Array, x: Array, settings: dict[str, Any]) -> Any:
    """A scale or zero point, per tensor, axis or block, in a shape that broadcasts over `x`."""
    axis, block = settings.get("axis", 1), settings.get("block_size")
    if values.size == 1:
        return values.reshape(())
    if block:
        return values.take(np.arange(x.shape[axis]) // block, axis=axis)
    if values.shape != (x.shape[axis],):
        raise ValueError(f"a scale or zero point of shape {values.shape} does not fit axis {axis} of {x.shape}")
    return values.reshape([-1 if index == axis % x.ndim else 1 for index in range(x.ndim)])


def _zero(zero_point: Array | None, scale: Array, x: Array, settings: dict[str, Any]) -> Any:
    if zero_point is None:
        return 0
    if zero_point.shape != scale.shape and (zero_point.size, scale.size) != (1, 1):  # exporters mix [] and [1]
        raise ValueError(f"a zero point of shape {zero_point.shape} does not fit a scale of shape {scale.shape}")
    return _spread(zero_point.astype(np.float64), x, settings)


class DequantizeLinear(OpRun):
    """The reference has none below opset 19, and loses the low bits of int32."""

    def _run(self, x: Array, scale: Array, zero_point: Array | None = None, **settings: Any) -> tuple[Array]:
        zero = _zero(zero_point, scale, x, settings)
        real = x.astype(np.float64)
        real -= zero
        real *= _spread(scale.astype(np.float64), x, settings)
        wanted = settings.get("output_dtype")
        return (np.asarray(real).astype(helper.tensor_dtype_to_np_dtype(wanted) if wanted else scale.dtype),)


class QuantizeLinear(OpRun):
    """The reference wraps round, in place of saturating, once x / scale is beyond int32."""

    def _run(self, x: Array, scale: Array, zero_point: Array | None = None, **settings: Any) -> tuple[Array]:
        wanted = helper.tensor_dtype_to_np_dtype(settings.get("output_dtype") or TensorProto.UINT8)
        dtype = wanted if zero_point is None else zero_point.dtype
        if settings.get("precision"):
            x, scale = (each.astype(helper.tensor_dtype_to_np_dtype(settings["precision"])) for each in (x, scale))
        steps = np.asarray(x / _spread(scale, x, settings)).astype(np.float64)
        zero = _zero(zero_point, scale, x, settings)
        if "int" in dtype.name:
            limits = ml_dtypes.iinfo(dtype)  # type: ignore[no-untyped-call]
            np.rint(steps, out=steps)
            steps += zero
            return (steps.clip(limits.min, limits.max, out=steps).astype(np.int32).astype(dtype),)
        real = np.asarray(np.where(zero == 0, steps, steps + zero), np.float32)  # adding zero would lose a -0
        saturates = settings.get("saturate", 1) and dtype.name.startswith("float8")
        return (np.asarray(numpy_helper.saturate_cast(real, dtype) if saturates else real.astype(dtype)),)


class DynamicQuantizeLinear(OpRun):
    """The reference fails on an empty tensor."""

    def _run(self, x: Array) -> tuple[Array, ...]:
        low, high = np.float32(x.min(initial=0)), np.float32(x.max(initial=0))
        scale = np.float32(1) if low == high else (high - low) / np.float32(255)
        zero = np.rint(np.clip(-low / scale, 0, 255))
        y = np.clip(np.rint(x / scale) + zero, 0, 255)
        return np.asarray(y).astype(np.uint8), np.asarray(scale, x.dtype), np.asarray(zero).astype(np.uint8)


class MayNarrow(OpRun):
    """The oracle's own. A kernel may round this factor of a product `to` a narrower type, but need not."""

    def _run(self, x: Array, **_: Any) -> tuple[Array]:
        return (x,)


class QLinearConv(OpRun):
    """The reference multiplies integer matrices, which is slow, as it is for MatMulInteger."""

    def _run(self, x: Array, x_scale: Array, x_zero: Array, w: Array, *rest: Any, **given: Any) -> tuple[Array]:
        w_scale, w_zero, y_scale, y_zero, *bias = rest
        weights = w.astype(np.float64) - _spread(w_zero, w, {"axis": 0})
        whole = convolved(x.astype(np.float64) - x_zero, weights, bias[0] if bias else None, given)
        steps = whole * _spread(x_scale * w_scale / y_scale, whole, {}) + y_zero
        limits = np.iinfo(y_zero.dtype)
        return (np.clip(np.rint(steps), limits.min, limits.max).astype(y_zero.dtype),)


class MatMulInteger(OpRun):
    """numpy multiplies integer matrices a hundred times more slowly than float64, which holds these sums exactly."""

    def _run(self, a: Array, b: Array, a_zero: Array | None = None, b_zero: Array | None = None) -> tuple[Array]:
        left, right = a.astype(np.float64), b.astype(np.float64)
        if a_zero is not None:
            left -= a_zero[:, None] if a_zero.ndim == 1 and a.ndim > 1 else a_zero  # one for each row
        if b_zero is not None:
            right -= b_zero
        exact = np.asarray(left @ right).astype(np.int64)
        if (exact != exact.astype(np.int32)).any():
            raise Undetermined(Unknown("ONNX does not say what happens when MatMulInteger overflows int32"))
        return (exact.astype(np.int32),)
