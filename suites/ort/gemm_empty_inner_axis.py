"""Gemm over an empty inner axis is refused, where the answer is its bias."""

import numpy as np

from opgold import Case, Known, Onnx, Suite, uniform

suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/pull/22111",
    runtimes=["onnxruntime"],
    cases=[
        Case(
            "bias-only",
            Onnx("y = Gemm(a, b, c)"),
            inputs={"a": np.zeros((2, 0), np.float32), "b": np.zeros((0, 3), np.float32), "c": uniform(shape=(3,))},
            known=[Known("onnxruntime<1.20", outcome="refused", stage="run", message="K_ > 0", also="unoptimised")],
        ),
    ],
)
