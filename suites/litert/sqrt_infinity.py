"""XNNPACK's square root of infinity is NaN."""

import numpy as np

from opgold import Case, Known, Onnx, Suite

suite = Suite(
    issue="https://github.com/tensorflow/tensorflow/issues/120303",
    runtimes=["litert"],
    cases=[
        Case(
            "infinity",
            Onnx("y = Sqrt(x)"),
            inputs={"x": [4.0, np.inf, 0.0, 25.0]},
            known=[Known("litert<2.3", also="xnnpack", outcome="wrong", mismatch="nan")],
        ),
    ],
)
