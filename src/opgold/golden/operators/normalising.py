"""Normalisations, and Softmax with its kin."""

import math
from typing import Any

import numpy as np
from onnx.reference.op_run import OpRun

from opgold.golden.operators.windows import Array


class LRN(OpRun):
    """Up to onnx 1.23 the reference sums over the batch in place of the channels."""

    def _run(self, x: Array, *, alpha: float, beta: float, bias: float, size: int) -> tuple[Array]:
        widths = [(0, 0), ((size - 1) // 2, size // 2)] + [(0, 0)] * (x.ndim - 2)
        squares = np.pad(x * x, widths)
        total = sum(squares[:, start : start + x.shape[1]] for start in range(size))
        return ((x / (float(bias) + float(alpha) / size * total) ** float(beta)).astype(x.dtype),)


class BatchNormalization(OpRun):
    """Before opset 14 the reference mixes the batch's own statistics in, as if it were training."""

    def _run(self, x: Array, scale: Array, bias: Array, mean: Array, var: Array, **given: Any) -> tuple[Array, ...]:
        running: tuple[Array, ...] = ()
        if given.get("training_mode") or len(self.output) > 1:
            axes, kept = (0, *range(2, x.ndim)), float(given["momentum"])
            running = (mean * kept + x.mean(axes) * (1 - kept), var * kept + x.var(axes) * (1 - kept))
            mean, var = x.mean(axes), x.var(axes)
        scale, bias, mean, var = (a.reshape(a.shape + (1,) * (x.ndim - 1 - a.ndim)) for a in (scale, bias, mean, var))
        return (((x - mean) / np.sqrt(var + float(given["epsilon"])) * scale + bias).astype(x.dtype), *running)


class LayerNormalization(OpRun):
    """The reference computes in float32 whatever it is given, which is no better than the runtime under test."""

    def _run(self, x: Array, scale: Array, bias: Array | None = None, **given: Any) -> tuple[Array, ...]:
        axes = tuple(range(given["axis"] % x.ndim, x.ndim))
        wide = x.astype(np.promote_types(x.dtype, np.float32), copy=False)
        mean = wide.mean(axes, keepdims=True)
        inverse = 1 / np.sqrt(wide.var(axes, keepdims=True) + float(given["epsilon"]))
        y = (wide - mean) * inverse * scale + (0 if bias is None else bias)
        return y.astype(x.dtype), mean.astype(np.float32), inverse.astype(np.float32)


class RMSNormalization(OpRun):
    """The reference computes this in float32 too."""

    def _run(self, x: Array, scale: Array, **given: Any) -> tuple[Array]:
        wide = x.astype(np.promote_types(x.dtype, np.float32), copy=False)
        squares = np.square(wide).mean(tuple(range(given["axis"] % x.ndim, x.ndim)), keepdims=True)
        return ((wide / np.sqrt(squares + float(given["epsilon"])) * scale).astype(scale.dtype),)


class _OverRows(OpRun):
    """The reference gives these the meaning of opset 13. Before it they span the axis and all those after it."""

    def _run(self, x: Array, axis: int) -> tuple[Array]:
        rows = x
        if self.run_params["opsets"][""] < 13:
            axis = next((attribute.i for attribute in self.onnx_node.attribute if attribute.name == "axis"), 1)
            rows, axis = x.reshape(math.prod(x.shape[:axis]), math.prod(x.shape[axis:])), 1
        if not x.size:
            return (x,)
        return (self.along(rows - rows.max(axis, keepdims=True), axis).reshape(x.shape).astype(x.dtype),)

    def along(self, shifted: Array, axis: int) -> Any:
        raise NotImplementedError


class Softmax(_OverRows):
    def along(self, shifted: Array, axis: int) -> Any:
        return np.exp(shifted) / np.exp(shifted).sum(axis, keepdims=True)


class LogSoftmax(_OverRows):
    def along(self, shifted: Array, axis: int) -> Any:
        return shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))


class Hardmax(_OverRows):
    def along(self, shifted: Array, axis: int) -> Any:
        marks = np.zeros_like(shifted)
        np.put_along_axis(marks, shifted.argmax(axis, keepdims=True), 1, axis)
        return marks
