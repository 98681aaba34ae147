"""A quantised AveragePool becomes QLinearAveragePool with its `dilations`, which that operator does not have."""

import numpy as np

from opgold import Case, Known, Onnx, Suite

REFUSED = Known("onnxruntime>=1.16", outcome="refused", stage="load", message="attribute: dilations")


def case(name, attributes, **fields):
    text = f"""
        real = DequantizeLinear(x, scale, zero)
        mean = AveragePool<{attributes}>(real)
        y = QuantizeLinear(mean, scale, zero)
    """
    model = Onnx(text, opset=19, constants={"scale": 0.5, "zero": np.uint8(0)})
    return Case(name, model, inputs={"x": np.uint8([[[[10, 20], [30, 40]]]])}, **fields)


suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/26528",
    runtimes=["onnxruntime"],
    cases=[
        case("default-dilations-written-out", "kernel_shape=[2, 2], dilations=[1, 1]", known=REFUSED),
        case("dilated", "kernel_shape=[1, 2], dilations=[2, 1]", known=REFUSED),
        case("left-out", "kernel_shape=[2, 2]"),
    ],
)
