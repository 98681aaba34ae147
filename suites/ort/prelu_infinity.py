"""PRelu turns an infinite input into NaN.

Also reported as https://github.com/microsoft/onnxruntime/issues/28732.
"""

import numpy as np

from opgold import Case, Known, Onnx, Suite

suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/28489",
    runtimes=["onnxruntime"],
    cases=[
        Case(
            "both-infinities",
            Onnx("y = PRelu(x, slope)"),
            inputs={"x": [np.inf, -np.inf, 3.0, -2.0], "slope": [0.25, 0.5, 0.25, 0.5]},
            known=[Known("onnxruntime<1.27", outcome="wrong", mismatch="nan", also="unoptimised")],
        ),
    ],
)
