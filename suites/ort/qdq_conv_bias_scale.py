"""A quantised Conv becomes QLinearConv although its bias's scale is not input scale × weight scale."""

import numpy as np

from opgold import Case, Known, Onnx, Suite, integers

suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/pull/28229",
    runtimes=["onnxruntime"],
    cases=[
        Case(
            "bias-with-own-scale",
            Onnx(
                """
                x_real = DequantizeLinear(x, half, zero)
                w_real = DequantizeLinear(w, half, zero)
                b_real = DequantizeLinear(b, b_scale, b_zero)
                sum = Conv(x_real, w_real, b_real)
                y = QuantizeLinear(sum, y_scale, zero)
                """,
                constants={
                    "half": 0.5,
                    "zero": np.uint8(0),
                    "w": np.uint8([[[[4]]]]),
                    "b": np.int32([20]),
                    "b_scale": 2.0,
                    "b_zero": np.int32(0),
                    "y_scale": 1.0,
                },
            ),
            inputs={"x": integers(0, 100, shape=(1, 1, 2, 2), dtype="uint8")},
            known=[Known("onnxruntime>=1.15,<1.27", outcome="wrong", mismatch="values")],
        ),
    ],
)
