"""A constant divided by a convolution is folded into its weights, as if the convolution were divided by it."""

import numpy as np

from opgold import Case, Known, Onnx, Suite, uniform

CONSTANTS = {"w": uniform(0.7, 1.3, shape=(2, 2, 1, 1)), "k": np.float32([2, 3]).reshape(1, 2, 1, 1)}
INPUTS = {"x": uniform(0.6, 1.4, shape=(1, 2, 3, 3))}

suite = Suite(
    issue="https://github.com/apple/coremltools/pull/2776",
    runtimes=["coreml:emulated"],
    cases=[
        Case(
            "constant-over-conv",
            Onnx("c = Conv(x, w) y = Div(k, c)", constants=CONSTANTS),
            inputs=INPUTS,
            known=[Known("coreml:emulated", outcome="wrong", mismatch="values")],
        ),
        Case("conv-over-constant", Onnx("c = Conv(x, w) y = Div(c, k)", constants=CONSTANTS), inputs=INPUTS),
    ],
)
