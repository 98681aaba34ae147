"""onnx.reference's QLinearMatMul wraps around where it should saturate."""

import numpy as np

from opgold import Case, Known, Onnx, Suite

suite = Suite(
    issue="https://github.com/onnx/onnx/pull/7868",
    runtimes=["onnx.reference"],
    cases=[
        Case(
            "above-255",
            Onnx(
                "y = QLinearMatMul(a, scale, zero, b, scale, zero, scale, zero)",
                constants={"scale": 1.0, "zero": np.uint8(0), "b": np.uint8([[20, 2]])},
            ),
            inputs={"a": np.uint8([[20]])},
            expected={"y": np.uint8([[255, 40]])},
            known=[Known("onnx.reference<1.22", outcome="wrong", mismatch="values")],
        ),
    ],
)
