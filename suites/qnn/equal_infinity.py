"""On the simulated NPU, an infinity is not Equal to itself, so a test for masked scores finds none.

Seen only in Qualcomm's simulator, and never tried on a phone. No upstream report is known.
"""

from functools import partial

import numpy as np

from opgold import Case, Known, Onnx, Placement, Requires, Suite

FLOATS = Requires("an NPU with float16", lambda on: on.facts["npu_float16"])
MODEL = Onnx("y = Equal(a, b)")

case = partial(Case, placement=Placement(takes="all"), requires=FLOATS, tags={"seen": "only in the simulator"})

suite = Suite(
    runtimes=["onnxruntime:qnn"],
    cases=[
        case(
            "infinite",
            MODEL,
            inputs={"a": [-np.inf, 1.0], "b": [-np.inf, -np.inf]},
            expected={"y": [True, False]},
            known=Known("onnxruntime:qnn>=2.6", outcome="wrong", mismatch="values"),
        ),
        case("finite", MODEL, inputs={"a": [-9.0, 1.0], "b": [-9.0, -9.0]}, expected={"y": [True, False]}),
    ],
)
