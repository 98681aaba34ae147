"""Erf turns NaN into 1."""

import numpy as np

from opgold import Case, Known, Onnx, Suite

suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/28462",
    runtimes=["onnxruntime"],
    cases=[
        Case(
            "nan-among-numbers",
            Onnx("y = Erf(x)"),
            inputs={"x": [np.nan, 0.5, -0.5, np.nan, np.nan]},
            known=[Known("onnxruntime<1.27", outcome="wrong", mismatch="nan", arch="x86_64", also="unoptimised")],
        ),
    ],
)
