"""With ceil_mode and count_include_pad, a quantised AveragePool divides an overhanging window by the whole kernel.

The float kernel was mended (average_pool_ceil_divisor.py), and QLinearAveragePool was not. No upstream report is known.
"""

import numpy as np

from opgold import Case, Known, Onnx, Suite


def case(name, count_include_pad, **fields):
    text = f"""
        real = DequantizeLinear(x, scale, zero)
        mean = AveragePool<kernel_shape=[2], strides=[2], ceil_mode=1, count_include_pad={count_include_pad}>(real)
        y = QuantizeLinear(mean, scale, zero)
    """
    model = Onnx(text, opset=19, constants={"scale": 0.5, "zero": np.uint8(0)})
    inputs = {"x": np.uint8([[[10, 30, 100]]])}
    return Case(name, model, inputs=inputs, expected={"y": np.uint8([[[20, 100]]])}, **fields)


suite = Suite(
    runtimes=["onnxruntime"],
    cases=[
        case("counting-pads", 1, known=[Known("onnxruntime>=1.16", outcome="wrong", mismatch="values")]),
        case("not-counting-pads", 0),
    ],
)
