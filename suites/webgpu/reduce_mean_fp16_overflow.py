"""WebGPU's float16 ReduceMean overflows in its sum over a large image, although the mean is small."""

import numpy as np

from opgold import Case, Known, Onnx, Placement, Suite


def case(name, side, **fields):
    inputs = {"x": np.full((1, 1, side, side), 32, np.float16)}
    return Case(name, Onnx("y = ReduceMean<axes=[2, 3]>(x)"), inputs=inputs, placement=Placement(takes="all"), **fields)


suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/29130",
    runtimes=["onnxruntime:webgpu"],
    cases=[
        case("sum-overflows", 64, known=[Known("onnxruntime:webgpu", outcome="wrong", mismatch="infinity")]),
        case("sum-fits", 32),
    ],
)
