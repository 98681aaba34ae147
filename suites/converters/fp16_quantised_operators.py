"""Conversion to fp16 converts the scales of quantised operators that take only float32, so the result does not load.

No upstream report is known.
"""

import numpy as np

from opgold import Case, Known, Onnx, Suite


def case(opset, **fields):
    constants = {"w": np.int8([4, -6]), "scale": 0.5}
    model = Onnx("weights = DequantizeLinear(w, scale)  y = Mul(x, weights)", opset=opset, constants=constants)
    return Case(f"opset-{opset}", model, inputs={"x": [1.0, 2.0]}, expected={"y": [2.0, -6.0]}, **fields)


suite = Suite(
    runtimes=["onnxconverter-common"],
    cases=[
        case(
            18,
            known=Known(
                "onnxconverter-common",
                outcome="refused",
                stage="load",
                message="Type 'tensor(float16)' of input parameter",
            ),
        ),
        case(19),
    ],
)
