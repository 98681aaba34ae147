"""Where turns a selected -0.0 into +0.0, so a division by it gets the wrong sign."""

import numpy as np

from opgold import Case, Known, Onnx, Suite

suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/32191",
    runtimes=["onnxruntime"],
    cases=[
        Case(
            "reciprocal-shows-sign",
            Onnx(
                """
                chosen = Where(condition, a, b)
                y = Reciprocal(chosen)
                """
            ),
            inputs={"condition": [True, False], "a": [-0.0, 1.0], "b": [1.0, 2.0]},
            expected={"y": [-np.inf, 0.5]},
            known=[Known("onnxruntime", outcome="wrong", mismatch="infinity", also="unoptimised")],
        ),
    ],
)
