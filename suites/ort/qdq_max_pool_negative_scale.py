"""Dropping the quantisation around MaxPool picks the smallest value when the scale is negative.

Fixed by https://github.com/microsoft/onnxruntime/pull/21182.
"""

import numpy as np

from opgold import Case, Known, Onnx, Suite


def case(name, scale, **fields):
    model = Onnx(
        """
        real = DequantizeLinear(x, scale, zero)
        pooled = MaxPool<kernel_shape=[2, 2]>(real)
        y = QuantizeLinear(pooled, scale, zero)
        """,
        constants={"scale": scale, "zero": np.uint8(128)},
    )
    return Case(name, model, inputs={"x": np.uint8([[[[10, 90], [160, 250]]]])}, **fields)


suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/21176",
    runtimes=["onnxruntime"],
    cases=[
        case("negative-scale", -0.5, known=[Known("onnxruntime<1.19", outcome="wrong", mismatch="values")]),
        case("positive-scale", 0.5),
    ],
)
