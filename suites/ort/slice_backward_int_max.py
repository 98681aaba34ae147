"""A backward Slice that ends at INT64_MAX reverses the whole axis, where the clamped end makes it empty."""

import numpy as np

from opgold import Case, Known, Onnx, Suite

X = np.float32([1, 2, 3])


def case(name, end, **fields):
    model = Onnx(
        "y = Slice(x, start, end, axis, step)", constants={"start": [-1], "end": [end], "axis": [0], "step": [-1]}
    )
    return Case(name, model, inputs={"x": X}, expected={"y": X[-1:end:-1]}, **fields)


suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/11107",
    runtimes=["onnxruntime"],
    cases=[
        case(
            "int64-max",
            2**63 - 1,
            known=[Known("onnxruntime>=1.15", outcome="wrong", mismatch="shape", also="unoptimised")],
        ),
        case("one-less", 2**63 - 2),
    ],
)
