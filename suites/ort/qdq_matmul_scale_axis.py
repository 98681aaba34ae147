"""The fusion of DequantizeLinear into MatMul applies the scales of a weight's rows to its columns.

No upstream report is known.
"""

import numpy as np

from opgold import Case, Known, Onnx, Suite

CONSTANTS = {"scale": 1.0, "zero": np.uint8(0), "w_scales": [1.0, 10.0], "w_zeros": np.int8([0, 0])}
INPUTS = {"x": np.uint8([[1, 2], [3, 4]]), "w": np.int8([[5, -6], [7, 8]])}


def case(name, axis, **fields):
    text = f"""
        a = DequantizeLinear(x, scale, zero)
        b = DequantizeLinear<axis={axis}>(w, w_scales, w_zeros)
        y = MatMul(a, b)
    """
    return Case(name, Onnx(text, constants=CONSTANTS), inputs=INPUTS, **fields)


suite = Suite(
    runtimes=["onnxruntime"],
    cases=[
        case("per-row", 0, known=[Known("onnxruntime>=1.15", outcome="wrong", mismatch="values")]),
        case("per-column", 1),
    ],
)
