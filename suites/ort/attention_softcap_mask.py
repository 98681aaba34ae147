"""Attention applies softcap after the mask, which turns minus infinity into a score, so masked keys leak.

ONNX first specified that order too, and corrected it in https://github.com/onnx/onnx/pull/7867.
"""

import numpy as np

from opgold import Case, Known, Onnx, Suite, uniform

suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/pull/28379",
    runtimes=["onnxruntime"],
    cases=[
        Case(
            "second-key-masked",
            Onnx("y = Attention<softcap=1.0>(q, k, v, mask)", opset=23),
            inputs={
                "q": uniform(shape=(1, 1, 1, 2)),
                "k": uniform(shape=(1, 1, 2, 2)),
                "v": [[[[1.0, 2.0], [100.0, 100.0]]]],
                "mask": [[0.0, -np.inf]],
            },
            expected={"y": [[[[1.0, 2.0]]]]},
            known=[Known("onnxruntime<1.27", outcome="wrong", mismatch="values", also="unoptimised")],
        ),
    ],
)
