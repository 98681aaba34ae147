"""Max on fp16 drops a NaN in one of its operands.

The operator's text is silent on NaN. The golden propagates it, as numpy and the upstream fix do.
"""

import numpy as np

from opgold import Case, Known, Onnx, Suite

suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/pull/22161",
    runtimes=["onnxruntime"],
    cases=[
        Case(
            "nan-on-either-side",
            Onnx("y = Max(a, b)"),
            inputs={"a": np.float16([1, np.nan, 3, -2]), "b": np.float16([np.nan, 2, 1, 5])},
            known=[Known("onnxruntime>=1.15,<1.20", outcome="wrong", mismatch="nan", also="unoptimised")],
        ),
    ],
)
