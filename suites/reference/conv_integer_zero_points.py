"""onnx.reference's ConvInteger fails on weights with a zero point for each channel."""

import numpy as np

from opgold import Case, Known, Onnx, Suite

suite = Suite(
    issue="https://github.com/onnx/onnx/pull/7165",
    runtimes=["onnx.reference"],
    cases=[
        Case(
            "per-channel",
            Onnx(
                "y = ConvInteger(x, w, x_zero, w_zero)",
                constants={
                    "w": np.uint8([5, 9]).reshape(2, 1, 1, 1),
                    "x_zero": np.uint8(1),
                    "w_zero": np.uint8([3, 4]),
                },
            ),
            inputs={"x": np.uint8([[[[2, 4]]]])},
            expected={"y": np.int32([[[[2, 6]], [[5, 15]]]])},
            known=[Known("onnx.reference<1.20", outcome="refused", stage="run", message="truth value of an array")],
        ),
    ],
)
