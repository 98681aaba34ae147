"""Qualcomm's provider gives a float16 Reciprocal a float32 numerator, and the session fails to load."""

import numpy as np

from opgold import Case, Known, Onnx, Placement, Requires, Suite

FLOATS = Requires("an NPU with float16", lambda on: on.facts["npu_float16"])
FAILS = Known("onnxruntime:qnn<2.7", outcome="refused", stage="load", message="Failed to compose Qnn graph")


def case(dtype, **fields):
    inputs = {"x": np.array([[0.5, 2, -4, 8]], dtype)}
    return Case(
        dtype, Onnx("y = Reciprocal(x)"), inputs=inputs, requires=FLOATS, placement=Placement(takes="all"), **fields
    )


suite = Suite(
    issue="https://github.com/onnxruntime/onnxruntime-qnn/pull/733",
    runtimes=["onnxruntime:qnn"],
    cases=[case("float16", known=FAILS), case("float32")],
)
