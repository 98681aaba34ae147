"""MatMul by a dequantised vector that has a scale for each element and no zero point kills the process.

No upstream report is known.
"""

import numpy as np

from opgold import Case, Known, Onnx, Suite

MATMUL = """
    a = DequantizeLinear(x, scale, zero)
    b = DequantizeLinear<axis=0>(w, w_scales)
    y = MatMul(a, b)
"""
CONSTANTS = {"scale": 1.0, "zero": np.uint8(0), "w": np.uint8([5, 6]), "w_scales": [1.0, 10.0]}

suite = Suite(
    runtimes=["onnxruntime"],
    cases=[
        Case(
            "vector",
            Onnx(MATMUL, constants=CONSTANTS),
            inputs={"x": np.uint8([[1, 2]])},
            expected={"y": [125.0]},
            known=[Known("onnxruntime>=1.15", outcome="crash", stage="run", signal="SIGSEGV")],
        ),
    ],
)
