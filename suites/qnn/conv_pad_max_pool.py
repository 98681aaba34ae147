"""On the simulated NPU, the column that a Pad adds between a wide Conv and a MaxPool is not zero.

It is not ONNX Runtime's fusion of Pad into MaxPool: the provider gets all three nodes, also with optimisation off.
Seen only in Qualcomm's simulator, and never tried on a phone. No upstream report is known.
"""

from functools import partial

import numpy as np

from opgold import Case, Known, Onnx, Placement, Requires, Suite

FLOATS = Requires("an NPU with float16", lambda on: on.facts["npu_float16"])
PADS = {"pads": [0, 0, 1, 1, 0, 0, 1, 1]}
POOL = "padded = Pad(a, pads)  y = MaxPool<kernel_shape=[2, 2], strides=[2, 2]>(padded)"
# On ones it gives -3 everywhere, so a window that reaches the padding must give 0.
AFTER_CONV = Onnx(f"a = Conv(x, w)  {POOL}", constants={"w": np.float32([[[[1, 0, -2]] * 3]]), **PADS})

case = partial(Case, placement=Placement(takes="all"), requires=FLOATS, tags={"seen": "only in the simulator"})

suite = Suite(
    runtimes=["onnxruntime:qnn"],
    cases=[
        case(
            "wide",
            AFTER_CONV,
            inputs={"x": np.ones((1, 1, 6, 14), np.float32)},
            known=Known("onnxruntime:qnn>=2.4", outcome="wrong", mismatch="values"),
        ),
        case("narrow", AFTER_CONV, inputs={"x": np.ones((1, 1, 6, 12), np.float32)}),
        case("no-conv", Onnx(POOL, constants=PADS), inputs={"a": np.full((1, 1, 4, 12), -3, np.float32)}),
    ],
)
