"""On x86, QDQS8ToU8Transformer makes a QuantizeLinear's zero point uint8 but leaves its output_dtype int8.

The model is then refused. Since 1.27 it need not have that attribute, or any QuantizeLinear: from opset 21, moving
quantisation past a Squeeze adds both.
"""

import numpy as np

from opgold import Case, Known, Onnx, Suite, integers, uniform

STATED = "q = QuantizeLinear<output_dtype=3>(x, scale, zero)  y = DequantizeLinear(q, scale, zero)"
PROPAGATED = "real = DequantizeLinear(x, scale, zero)  y = Squeeze(real)"


def model(text, dtype, opset=21):
    return Onnx(text, opset=opset, constants={"scale": 0.5, "zero": np.zeros((), dtype)})


def propagated(name, dtype, opset=21, **fields):
    inputs = {"x": integers(1, 100, shape=(1, 3), dtype=dtype)}
    return Case(name, model(PROPAGATED, dtype, opset), inputs=inputs, **fields)


def refused(releases):
    message = "output_dtype INT8 does not match y_zero_point type UINT8"
    return Known(releases, outcome="refused", stage="load", message=message, arch="x86_64")


suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/25526",
    runtimes=["onnxruntime"],
    cases=[
        Case(
            "output-dtype",
            model(STATED, "int8"),
            inputs={"x": uniform(-9, 9, shape=(3,))},
            known=refused("onnxruntime>=1.18"),
        ),
        propagated("propagated", "int8", known=refused("onnxruntime>=1.27")),
        propagated("propagated-uint8", "uint8"),
        propagated("propagated-opset-19", "int8", opset=19),
    ],
)
