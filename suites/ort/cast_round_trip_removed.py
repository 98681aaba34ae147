"""A Cast to a narrower type and back is removed, so the values are never rounded.

Also reported as https://github.com/microsoft/onnxruntime/issues/9915, and fixed by
https://github.com/microsoft/onnxruntime/pull/17953.
"""

import numpy as np

from opgold import Case, Known, Onnx, Suite

suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/8787",
    runtimes=["onnxruntime"],
    cases=[
        Case(
            "through-float16",
            Onnx("narrow = Cast<to=10>(x)  y = Cast<to=1>(narrow)"),
            inputs={"x": [1e-12, 123456.7, 1.0]},
            known=[Known("onnxruntime<1.17", outcome="wrong", mismatch="infinity", also="unoptimised")],
        ),
        Case(
            "through-uint8",
            Onnx("narrow = Cast<to=2>(x)  y = Cast<to=6>(narrow)"),
            inputs={"x": np.int32([-1, 300, 1])},
            known=[Known("onnxruntime<1.17", outcome="wrong", mismatch="values", also="unoptimised")],
        ),
    ],
)
