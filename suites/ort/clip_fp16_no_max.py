"""A float16 Clip with no upper bound clips at zero.

Also reported as https://github.com/microsoft/onnxruntime/issues/21957.
"""

import numpy as np

from opgold import Case, Known, Onnx, Suite

suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/22585",
    runtimes=["onnxruntime"],
    cases=[
        Case(
            "lower-bound-only",
            Onnx("y = Clip(x, low)", constants={"low": np.float16(0.5)}),
            inputs={"x": np.float16([-1, 1, 300])},
            known=[Known("onnxruntime>=1.19,<1.20", outcome="wrong", mismatch="values", also="unoptimised")],
        ),
        Case("float32", Onnx("y = Clip(x, low)", constants={"low": 0.5}), inputs={"x": [-1.0, 1.0, 300.0]}),
    ],
)
