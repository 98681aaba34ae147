"""A Relu before a 16-bit QuantizeLinear is removed whatever the zero point, so negative values get through."""

import numpy as np

from opgold import Case, Known, Onnx, Releases, Requires, Suite

HAS_16_BITS = Requires("onnxruntime 1.17, to quantise to 16 bits", Releases.parse("onnxruntime>=1.17").has)

suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/pull/20187",
    runtimes=["onnxruntime"],
    cases=[
        Case(
            "int16",
            Onnx(
                """
                positive = Relu(x)
                y = com.microsoft.QuantizeLinear(positive, scale, zero)
                """,
                constants={"scale": 0.25, "zero": np.int16(0)},
                domains={"com.microsoft": 1},
                outputs={"y": "int16[3]"},
            ),
            inputs={"x": [-3.0, -1.0, 2.0]},
            requires=HAS_16_BITS,
            known=[Known("onnxruntime>=1.17,<1.18", outcome="wrong", mismatch="values")],
        ),
    ],
)
