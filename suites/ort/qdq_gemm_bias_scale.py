"""A quantised Gemm becomes QGemm although its bias's scale is not input scale × weight scale.

https://github.com/microsoft/onnxruntime/pull/28229 added this check for Conv alone. No upstream report is known.
"""

import numpy as np

from opgold import Case, Known, Onnx, Suite

GEMM = """
    x_real = DequantizeLinear(x, half, zero)
    w_real = DequantizeLinear(w, half, zero)
    b_real = DequantizeLinear<axis=0>(b, b_scale)
    y = Gemm(x_real, w_real, b_real)
"""
CONSTANTS = {"half": 0.5, "zero": np.uint8(0), "w": np.uint8([[4], [2]]), "b": np.int32([20])}
# Only the second column's bias has a scale of its own.
PER_AXIS = {**CONSTANTS, "w": np.uint8([[4, 1], [2, 3]]), "b": np.int32([20, 20]), "b_scale": [0.25, 2.0]}
WRONG = Known("onnxruntime>=1.15", outcome="wrong", mismatch="values")


def case(name, b_scale, **fields):
    model = Onnx(GEMM, constants={**CONSTANTS, "b_scale": b_scale})
    return Case(name, model, inputs={"x": np.uint8([[1, 2]])}, expected={"y": [[2 + 20 * b_scale]]}, **fields)


suite = Suite(
    runtimes=["onnxruntime"],
    cases=[
        case("bias-with-own-scale", 2.0, known=WRONG),
        Case("per-axis", Onnx(GEMM, constants=PER_AXIS), inputs={"x": np.uint8([[1, 2]])}, known=WRONG),
        case("product-of-scales", 0.25),
    ],
)
