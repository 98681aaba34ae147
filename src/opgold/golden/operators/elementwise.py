"""Operators that treat each element alone."""

import math

import numpy as np
from onnx.reference.op_run import OpRun

from opgold.golden.operators.windows import Array


class Softsign(OpRun):
    """The reference fails on a scalar."""

    def _run(self, x: Array) -> tuple[Array]:
        return (np.asarray(x / (1 + np.abs(x))),)


class Erf(OpRun):
    """The reference rounds to float32."""

    def _run(self, x: Array) -> tuple[Array]:
        values = np.fromiter(map(math.erf, x.astype(np.float64).flat), np.float64, x.size)
        return (values.reshape(x.shape).astype(x.dtype),)


class Pow(OpRun):
    """The reference refuses (-1) ** -1, and takes int64 through float64 when the exponent has another type."""

    def _run(self, base: Array, exponent: Array) -> tuple[Array]:
        if base.dtype.kind in "iu" and exponent.dtype.kind in "iu":
            # Negative powers of other bases than 1 and -1 are withheld as unspecified.
            return (np.asarray(np.power(base.astype(np.uint64), abs(exponent).astype(np.uint64))).astype(base.dtype),)
        return (np.asarray(np.power(base, exponent)).astype(base.dtype),)
