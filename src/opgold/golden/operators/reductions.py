"""Reductions that do arithmetic. The reference lets integers overflow on the way, widens them or refuses them.

An integer result is cut toward zero, as by Div and Cast. One that does not fit wraps, and golden/unspecified.py
then withholds it.
"""

import math
from typing import Any

import numpy as np
from onnx.reference.op_run import OpRun

from opgold.golden.operators.windows import Array

Axes = tuple[int, ...]


class _Reduction(OpRun):
    def _run(self, x: Array, listed: Array | None = None, **given: Any) -> tuple[Array]:
        named = given.get("axes") if listed is None else listed
        axes = () if named is None else tuple(map(int, np.ravel(named)))
        if not axes and not given["noop_with_empty_axes"]:
            axes = tuple(range(x.ndim))
        if x.dtype.kind in "iu":
            # Python's integers cannot overflow. The leading axis keeps a scalar an array.
            inner = tuple(axis + 1 if axis >= 0 else axis for axis in axes)
            reduced = (self.of_integers(x[None].astype(object), inner) % 2**64).astype(np.uint64)[0]
        else:
            reduced = self.of_floats(x, axes)
        result = np.asarray(reduced).astype(x.dtype)
        return (result if given["keepdims"] else result.squeeze(axes),)

    def of_floats(self, x: Array, axes: Axes) -> Any:
        raise NotImplementedError

    def of_integers(self, x: Array, axes: Axes) -> Any:
        raise NotImplementedError


def _sum(x: Any, axes: Axes) -> Any:
    return np.sum(x, axes, keepdims=True)


def _count(x: Array, axes: Axes) -> int:
    return math.prod(x.shape[axis] for axis in axes)


class ReduceSumSquare(_Reduction):
    def of_floats(self, x: Array, axes: Axes) -> Any:
        return _sum(x * x, axes)

    of_integers = of_floats


class ReduceL2(_Reduction):
    def of_floats(self, x: Array, axes: Axes) -> Any:
        return np.sqrt(_sum(x * x, axes))

    def of_integers(self, x: Array, axes: Axes) -> Any:
        return np.frompyfunc(math.isqrt, 1, 1)(_sum(x * x, axes))


class ReduceMean(_Reduction):
    def of_floats(self, x: Array, axes: Axes) -> Any:
        wide = x.astype(np.promote_types(x.dtype, np.float32), copy=False)
        mean = _sum(wide, axes) / _count(x, axes)
        return mean if np.isfinite(mean).all() else _sum(wide / _count(x, axes), axes)  # the sum alone may overflow

    def of_integers(self, x: Array, axes: Axes) -> Any:
        total = _sum(x, axes)
        return np.sign(total) * (abs(total) // max(_count(x, axes), 1))


class ReduceLogSum(_Reduction):
    def of_floats(self, x: Array, axes: Axes) -> Any:
        return np.log(_sum(x, axes))

    def of_integers(self, x: Array, axes: Axes) -> Any:
        return np.frompyfunc(lambda total: int(math.log(max(total, 1))), 1, 1)(_sum(x, axes))


class ReduceLogSumExp(_Reduction):
    def of_floats(self, x: Array, axes: Axes) -> Any:
        wide = x.astype(np.promote_types(x.dtype, np.float32), copy=False)
        peak = np.max(wide, axes, keepdims=True, initial=-np.inf)
        shift = np.where(np.isfinite(peak), peak, 0)
        return np.log(_sum(np.exp(wide - shift), axes)) + shift

    def of_integers(self, x: Array, axes: Axes) -> Any:
        def cut(peak: int, rest: float) -> int:
            return peak + (math.floor(rest) if peak + rest >= 0 else math.ceil(rest))

        peak = np.max(x, axes, keepdims=True, initial=-(2**63))
        rest = np.log(np.maximum(_sum(np.exp((x - peak).astype(np.float64)), axes), 1))
        return np.frompyfunc(cut, 2, 1)(peak, rest)
