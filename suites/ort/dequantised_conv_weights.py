"""Float Conv weights get quantised by the optimiser, merely because the input comes from DequantizeLinear."""

import numpy as np

from opgold import Case, Known, Onnx, Suite, integers

suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/pull/24537",
    runtimes=["onnxruntime"],
    cases=[
        Case(
            "float-weights",
            Onnx(
                """
                real = DequantizeLinear(x, scale, zero)
                y = Conv(real, w, b)
                """,
                constants={"scale": 0.5, "zero": np.uint8(0), "w": [[[[1.0, 0.013], [-0.377, 0.0021]]]], "b": [0.3]},
            ),
            inputs={"x": integers(0, 256, shape=(1, 1, 3, 3), dtype="uint8")},
            known=[Known("onnxruntime>=1.21,<1.22", outcome="wrong", mismatch="values")],
        ),
    ],
)
