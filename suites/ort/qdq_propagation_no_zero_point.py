"""An int8 DequantizeLinear with no zero point is moved past a Reshape as uint8, so negative values become 0.

Also reported as https://github.com/microsoft/onnxruntime/issues/28491. The fixes cover constants, and opset 21 onwards.
"""

import numpy as np

from opgold import Case, Known, Onnx, Suite, uniform

RESHAPE = "real = DequantizeLinear(q, scale)  square = Reshape(real, shape)"
CONSTANTS = {"scale": 0.5, "shape": [2, 2]}
VALUES = np.int8([20, -50, 9, -4])

suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/27845",
    runtimes=["onnxruntime"],
    cases=[
        Case(
            "constant",
            Onnx(f"{RESHAPE}  y = Add(x, square)", constants=CONSTANTS | {"q": VALUES}),
            inputs={"x": uniform(shape=(2, 2))},
            known=[Known("onnxruntime<1.27", outcome="wrong", mismatch="values")],
        ),
        Case(
            "input",
            Onnx(RESHAPE, constants=CONSTANTS),
            inputs={"q": VALUES},
            known=[Known("onnxruntime", outcome="wrong", mismatch="values")],
        ),
        Case(
            "int32-input",
            Onnx(RESHAPE, constants=CONSTANTS),
            inputs={"q": np.int32([20, 500, 9, 4])},
            known=[Known("onnxruntime", outcome="wrong", mismatch="values")],
        ),
        Case(
            "input-at-opset-21",
            Onnx(RESHAPE, opset=21, constants=CONSTANTS),
            inputs={"q": VALUES},
            known=[Known("onnxruntime>=1.19,<1.27", outcome="wrong", mismatch="values")],
        ),
    ],
)
