"""Moving quantisation past a Reshape builds a QuantizeLinear to int32, which does not exist."""

import numpy as np

from opgold import Case, Known, Onnx, Suite, integers

suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/25001",
    runtimes=["onnxruntime"],
    cases=[
        Case(
            "int32-then-reshape",
            Onnx(
                """
                real = DequantizeLinear(x, scale, zero)
                y = Reshape(real, shape)
                """,
                constants={"scale": 0.5, "zero": np.int32(0), "shape": [2, 2]},
            ),
            inputs={"x": integers(-1000, 1000, shape=(4,), dtype="int32")},
            known=[
                Known(
                    "onnxruntime>=1.15",
                    outcome="refused",
                    stage="load",
                    message="Type 'tensor(int32)' of input parameter",
                )
            ],
        ),
        Case(
            "no-zero-point-at-opset-21",
            Onnx("real = DequantizeLinear(x, scale)  y = Transpose(real)", opset=21, constants={"scale": 0.5}),
            inputs={"x": integers(-1000, 1000, shape=(2, 2), dtype="int32")},
            known=[
                Known("onnxruntime>=1.18,<1.19", outcome="refused", stage="load", message="match expected type"),
                Known("onnxruntime>=1.19,<1.27", outcome="wrong", mismatch="values"),
                Known("onnxruntime>=1.27", outcome="refused", stage="load", message="for QuantizeLinear(21)"),
            ],
        ),
    ],
)
