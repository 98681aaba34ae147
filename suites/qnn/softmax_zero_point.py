"""On the simulated NPU, a quantised Softmax ignores the zero point of its output.

The linked fix mends a zero point of 128, but not one of 100. Seen only in Qualcomm's simulator, and never tried on a
phone.
"""

import numpy as np

from opgold import Case, Known, Onnx, Placement, Suite

SOFTMAX = """
    scores = DequantizeLinear(x, scale, zero)
    shares = Softmax(scores)
    y = QuantizeLinear(shares, y_scale, y_zero)
"""


def case(name, y_zero, **fields):
    constants = {"scale": 0.1, "zero": np.uint8(0), "y_scale": 0.01, "y_zero": np.uint8(y_zero)}
    return Case(
        name,
        Onnx(SOFTMAX, constants=constants),
        inputs={"x": np.uint8([[10, 10, 0]])},
        placement=Placement(takes="all"),
        tags={"seen": "only in the simulator"},
        **fields,
    )


suite = Suite(
    issue="https://github.com/onnxruntime/onnxruntime-qnn/pull/558",
    runtimes=["onnxruntime:qnn"],
    cases=[
        case("zero-point-100", 100, known=Known("onnxruntime:qnn>=2.4", outcome="wrong", mismatch="values")),
        case("zero-point-128", 128, known=Known("onnxruntime:qnn>=2.4,<2.5", outcome="wrong", mismatch="values")),
        case("zero-point-0", 0),
    ],
)
