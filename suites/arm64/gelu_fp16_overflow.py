"""On a core with fp16 arithmetic, a float16 Gelu gives infinity from 32768, where the answer is its input."""

import numpy as np

from opgold import Case, Known, Onnx, Requires, Suite

NATIVE_FP16 = Requires("a core with fp16 arithmetic", lambda on: on.facts.get("native_fp16"))

suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/pull/32631",
    runtimes=["onnxruntime"],
    cases=[
        Case(
            "from-32768",
            Onnx("y = Gelu(x)", opset=20),
            inputs={"x": np.full(8, 40000, np.float16)},
            known=[
                Known(
                    "onnxruntime>=1.26,<1.31",
                    outcome="wrong",
                    mismatch="infinity",
                    also="unoptimised",
                    requires=NATIVE_FP16,
                )
            ],
        ),
        Case("below-32768", Onnx("y = Gelu(x)", opset=20), inputs={"x": np.full(8, 30000, np.float16)}),
    ],
)
