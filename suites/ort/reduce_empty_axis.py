"""A reduction over an empty axis is refused, or keeps that axis empty, where the answer is its identity.

ONNX specified the identity in https://github.com/onnx/onnx/pull/5568.
"""

import numpy as np

from opgold import Case, Known, Onnx, Suite


def case(name, keepdims, **fields):
    model = Onnx(f"y = ReduceSum<keepdims={keepdims}>(x, axes)", constants={"axes": [1]})
    return Case(name, model, inputs={"x": np.zeros((3, 0, 2), np.float32)}, **fields)


suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/7563",
    runtimes=["onnxruntime"],
    cases=[
        case(
            "axis-dropped",
            0,
            known=[
                Known(
                    "onnxruntime<1.17",
                    outcome="refused",
                    stage="run",
                    message="Can't reduce on dim with value of 0",
                    also="unoptimised",
                )
            ],
        ),
        case("axis-kept", 1, known=[Known("onnxruntime<1.17", outcome="wrong", mismatch="shape", also="unoptimised")]),
    ],
)
