"""A quantised int8 Softmax wraps its largest probability round to -128, where it should saturate at 127."""

import numpy as np

from opgold import Case, Known, Onnx, Suite


def case(name, dtype, **fields):
    model = Onnx(
        """
        scores = DequantizeLinear(x, x_scale, x_zero)
        probabilities = Softmax(scores)
        y = QuantizeLinear(probabilities, y_scale, y_zero)
        """,
        constants={"x_scale": 0.25, "x_zero": dtype(0), "y_scale": 1 / 256, "y_zero": dtype(np.iinfo(dtype).min)},
    )
    return Case(name, model, inputs={"x": dtype([[100, 0, 0, 0]])}, **fields)


suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/29727",
    runtimes=["onnxruntime"],
    cases=[
        case("int8", np.int8, known=[Known("onnxruntime<1.29", outcome="wrong", mismatch="values")]),
        case("uint8", np.uint8),
    ],
)
