"""LayerNormFusion swallows a Cast to float16 before the norm, and builds a node of mixed types that cannot load.

No upstream report is known.
"""

import numpy as np

from opgold import Case, Known, Onnx, Suite, uniform

NORM = """
    half = Cast<to=10>(x)
    mean = ReduceMean<axes=[-1]>(half)
    centred = Sub(half, mean)
    squared = Pow(centred, two)
    variance = ReduceMean<axes=[-1]>(squared)
    shifted = Add(variance, epsilon)
    deviation = Sqrt(shifted)
    normal = Div(centred, deviation)
    scaled = Mul(normal, gamma)
    y = Add(scaled, beta)
"""
CONSTANTS = {"two": 2.0, "epsilon": 0.001, "gamma": [1.0, 2.0, 3.0], "beta": [0.0, 1.0, 0.0]}

suite = Suite(
    runtimes=["onnxruntime"],
    cases=[
        Case(
            "float32-to-float16",
            Onnx(NORM, constants={name: np.float16(value) for name, value in CONSTANTS.items()}),
            inputs={"x": uniform(-9, 9, shape=(2, 3))},
            known=[Known("onnxruntime>=1.20", outcome="refused", stage="load", message="bound to different types")],
        ),
    ],
)
