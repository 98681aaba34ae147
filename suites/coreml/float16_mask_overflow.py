"""In float16, coremltools turns a mask of float32's lowest value into -inf, so a fully masked row is NaN."""

import numpy as np

from opgold import Case, Known, Onnx, Suite


def case(name, masked, **fields):
    mask = np.float32([[0, 0, masked], [masked, masked, masked]])
    return Case(
        name,
        Onnx("scores = Add(x, mask)  y = Softmax(scores)", constants={"mask": mask}),
        inputs={"x": [[0.5, -1.0, 2.0], [1.0, 1.0, 1.0]]},
        options={"compute_precision": "float16"},
        **fields,
    )


suite = Suite(
    issue="https://github.com/apple/coremltools/pull/2669",
    runtimes=["coreml:emulated"],
    cases=[
        case(
            "lowest-float32", np.finfo(np.float32).min, known=Known("coreml:emulated", outcome="wrong", mismatch="nan")
        ),
        case("within-float16", -100),
    ],
)
