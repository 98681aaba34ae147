"""onert's ArgMax compares int8 values as if they were unsigned, so any negative value beats every positive one.

No upstream issue is known for this finding.
"""

import numpy as np

from opgold import Case, Known, Onnx, Suite

MODEL = Onnx(
    """
    real = DequantizeLinear(x, scale, zero)
    y = ArgMax<axis=1, keepdims=0>(real)
    """,
    constants={"scale": np.float32(0.5), "zero": np.int8(0)},
)

suite = Suite(
    runtimes=["onert", "litert:reference"],
    cases=[
        Case(
            "mixed-signs",
            MODEL,
            inputs={"x": np.int8([[5, -1, 100]])},
            known=[Known("onert", outcome="wrong", mismatch="values")],
        ),
        Case("all-positive", MODEL, inputs={"x": np.int8([[5, 1, 100]])}),
    ],
)
