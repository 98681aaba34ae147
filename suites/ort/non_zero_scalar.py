"""NonZero of a scalar has the shape (1, N), where the specification says (0, N)."""

import numpy as np

from opgold import Case, Known, Onnx, Suite

suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/11232",
    runtimes=["onnxruntime"],
    cases=[
        Case(
            "scalar",
            Onnx("y = NonZero(x)"),
            inputs={"x": 2.0},
            expected={"y": np.zeros((0, 1), "int64")},
            known=[Known("onnxruntime>=1.15", outcome="wrong", mismatch="shape", also="unoptimised")],
        ),
    ],
)
