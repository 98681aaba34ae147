"""ReduceMean ignores noop_with_empty_axes, and reduces every axis where it should reduce none."""

import numpy as np

from opgold import Case, Known, Onnx, Suite

X = np.float32([-2, 3])


def case(name, operator, **fields):
    model = Onnx(f"y = {operator}<noop_with_empty_axes=1>(x, axes)", opset=18, constants={"axes": np.int64([])})
    return Case(name, model, inputs={"x": X}, expected={"y": X}, **fields)


suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/16586",
    runtimes=["onnxruntime"],
    cases=[
        case(
            "mean",
            "ReduceMean",
            known=[Known("onnxruntime<1.17", outcome="wrong", mismatch="shape", also="unoptimised")],
        ),
        case("sum", "ReduceSum"),
    ],
)
