"""TransposeOptimizer moves a Transpose into a DequantizeLinear of int32, with a QuantizeLinear that cannot exist.

The zero point is an input here, which keeps out the other pass that does this (qdq_int32_propagation.py). No upstream
report is known.
"""

import numpy as np

from opgold import Case, Known, Onnx, Suite

MODEL = Onnx("real = DequantizeLinear(x, scale, zero)  y = Transpose(real)", constants={"scale": 0.5})


def case(dtype, **fields):
    inputs = {"x": np.array([[2, 4]], dtype), "zero": np.array(0, dtype)}
    return Case(dtype, MODEL, inputs=inputs, expected={"y": [[1.0], [2.0]]}, **fields)


suite = Suite(
    runtimes=["onnxruntime"],
    cases=[
        case(
            "int32",
            known=[
                Known(
                    "onnxruntime>=1.17",
                    outcome="refused",
                    stage="load",
                    message="Type 'tensor(int32)' of input parameter",
                )
            ],
        ),
        case("uint8"),
    ],
)
