"""A DequantizeLinear by column is fused into MatMul although the weight has rank 3, which the fused kernel refuses.

No upstream report is known.
"""

import numpy as np

from opgold import Case, Known, Onnx, Suite

MATMUL = """
    a = DequantizeLinear(x, scale, zero)
    b = DequantizeLinear<axis=-1>(w, w_scales, w_zeros)
    y = MatMul(a, b)
"""
CONSTANTS = {"scale": 1.0, "zero": np.uint8(0), "w_scales": [1.0, 10.0], "w_zeros": np.uint8([0, 0])}
WEIGHT = np.uint8([[5, 6], [7, 8]])


def case(name, w, **fields):
    return Case(name, Onnx(MATMUL, constants={**CONSTANTS, "w": w}), inputs={"x": np.uint8([[1, 2]])}, **fields)


suite = Suite(
    runtimes=["onnxruntime"],
    cases=[
        case(
            "rank-3-weight",
            np.stack([WEIGHT, 2 * WEIGHT]),
            known=[Known("onnxruntime>=1.15", outcome="refused", stage="run", message="b zero point is not valid")],
        ),
        case("rank-2-weight", WEIGHT),
    ],
)
