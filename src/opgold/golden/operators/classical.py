"""Operators of the domain ai.onnx.ml."""

from typing import Any

import numpy as np
from onnx.reference.op_run import OpRun

from opgold.golden.operators.windows import Array


class Normalizer(OpRun):
    """The reference fails on a single row, squares integers as integers, and never divides by less than 1e-30."""

    op_domain = "ai.onnx.ml"

    def _run(self, x: Array, norm: str) -> tuple[Array]:
        wide = x.astype(np.float64)
        divisor = {
            "MAX": wide.max(-1, keepdims=True, initial=-np.inf),
            "L1": np.abs(wide).sum(-1, keepdims=True),
            "L2": np.sqrt(np.square(wide).sum(-1, keepdims=True)),
        }[norm]
        return ((wide / np.where(divisor == 0, 1, divisor)).astype(np.float32),)


class Scaler(OpRun):
    """The reference gives integers for integers."""

    op_domain = "ai.onnx.ml"

    def _run(self, x: Array, offset: Any, scale: Any) -> tuple[Array]:
        return (((x.astype(np.float64) - offset) * scale).astype(np.float32),)


class ZipMap(OpRun):
    """The reference has none, and scikit-learn's classifiers end in one."""

    op_domain = "ai.onnx.ml"

    def _run(self, x: Array, **given: Any) -> tuple[list[dict[Any, float]]]:
        labels = given.get("classlabels_strings") or given["classlabels_int64s"]
        return ([dict(zip(labels, row, strict=True)) for row in np.atleast_2d(x).tolist()],)
