"""onert's Quantize from float to int8 clamps to the range of uint8, so every negative result becomes 0.

No upstream issue is known for this finding.
"""

import numpy as np

from opgold import Case, Known, Onnx, Suite


def quantize(zero):
    return Onnx("y = QuantizeLinear(x, scale, zero)", constants={"scale": np.float32(0.5), "zero": zero})


SIGNED = {"x": [[-20.0, -1.0, 0.0, 3.0]]}

suite = Suite(
    runtimes=["onert", "litert:reference"],
    cases=[
        Case(
            "negative-results",
            quantize(np.int8(0)),
            inputs=SIGNED,
            known=[Known("onert", outcome="wrong", mismatch="values")],
        ),
        Case("positive-results", quantize(np.int8(50)), inputs=SIGNED),
        Case("uint8", quantize(np.uint8(128)), inputs=SIGNED),
    ],
)
