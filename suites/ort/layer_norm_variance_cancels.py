"""LayerNormalization gives NaN for a row with a large mean and a small spread, as its variance comes out negative.

Also reported as https://github.com/microsoft/onnxruntime/issues/21935.
"""

import numpy as np

from opgold import Case, Known, Onnx, Suite

suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/28463",
    runtimes=["onnxruntime"],
    cases=[
        Case(
            "mean-of-40000",
            Onnx("y = LayerNormalization(x, scale)", constants={"scale": np.ones(4, np.float32)}),
            inputs={"x": [[40000.0, 40001.0, 40002.0, 40003.0]]},
            known=[
                # On ARM64 the variance comes out far too large instead.
                Known("onnxruntime<1.27", outcome="wrong", mismatch=["nan", "values"], also="unoptimised")
            ],
        ),
    ],
)
