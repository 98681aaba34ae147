"""On x86, XNNPACK's Exp of NaN is 0."""

import numpy as np

from opgold import Case, Known, Onnx, Suite

suite = Suite(
    issue="https://github.com/tensorflow/tensorflow/issues/120299",
    runtimes=["litert", "litert:builtin"],
    cases=[
        Case(
            "nan",
            Onnx("y = Exp(x)"),
            inputs={"x": [1.0, np.nan, -3.0]},
            known=Known("litert>=1.3", also="xnnpack", outcome="wrong", mismatch="nan", arch="x86_64"),
        ),
    ],
)
