"""WebGPU's ReduceLogSumExp overflows above 88, as it does not first take out the maximum.

No upstream report is known.
"""

import numpy as np

from opgold import Case, Known, Onnx, Placement, Suite


def case(name, x, **fields):
    expected = {"y": np.float32([np.logaddexp(*x)])}
    return Case(
        name,
        Onnx("y = ReduceLogSumExp(x)"),
        inputs={"x": x},
        expected=expected,
        placement=Placement(takes="all"),
        **fields,
    )


suite = Suite(
    runtimes=["onnxruntime:webgpu"],
    cases=[
        case("large", [100.0, 99.0], known=Known("onnxruntime:webgpu", outcome="wrong", mismatch="infinity")),
        case("small", [10.0, 9.0]),
    ],
)
