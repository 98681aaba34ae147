"""WebGPU's backward Slice ignores its start, and always begins at the last element.

No upstream report is known.
"""

import numpy as np

from opgold import Case, Known, Onnx, Placement, Suite

X = np.float32([0, 1, 2, 3, 4, 5])


def case(name, start, **fields):
    constants = {"start": [start], "end": [0], "axis": [0], "step": [-1]}
    model = Onnx("y = Slice(x, start, end, axis, step)", constants=constants)
    return Case(name, model, inputs={"x": X}, expected={"y": X[start:0:-1]}, placement=Placement(takes="all"), **fields)


suite = Suite(
    runtimes=["onnxruntime:webgpu"],
    cases=[
        case("from-the-middle", 3, known=Known("onnxruntime:webgpu", outcome="wrong", mismatch="values")),
        case("from-the-last", 5),
    ],
)
