"""On the simulated NPU, AveragePool with ceil_mode is wrong in every window that overhangs the image.

1 to 16 as 4×4 must give 6, 7.5, 12 and 13.5. Only the first window lies within the image, and only it is right.

Seen only in Qualcomm's simulator, and never tried on a phone. No upstream issue is known for this finding.
"""

from functools import partial

import numpy as np

from opgold import Case, Known, Onnx, Placement, Requires, Suite

FLOATS = Requires("an NPU with float16", lambda on: on.facts["npu_float16"])
POOL = Onnx("y = AveragePool<kernel_shape=[3, 3], strides=[2, 2], ceil_mode=1>(x)")


def counting(side):
    return np.arange(1, side * side + 1, dtype="float32").reshape(1, 1, side, side)


case = partial(Case, placement=Placement(takes="all"), requires=FLOATS, tags={"seen": "only in the simulator"})

suite = Suite(
    runtimes=["onnxruntime:qnn"],
    cases=[
        case(
            "overhanging-windows",
            POOL,
            inputs={"x": counting(4)},
            known=Known("onnxruntime:qnn>=2.4", outcome="wrong", mismatch="values"),
        ),
        case("whole-windows", POOL, inputs={"x": counting(5)}),
    ],
)
