"""On the simulated NPU, IsNaN is true of infinity.

Seen only in Qualcomm's simulator, and never tried on a phone. No upstream issue is known for this finding.
"""

from functools import partial

import numpy as np

from opgold import Case, Known, Onnx, Placement, Requires, Suite

FLOATS = Requires("an NPU with float16", lambda on: on.facts["npu_float16"])
MODEL = Onnx("y = IsNaN(x)")

case = partial(Case, placement=Placement(takes="all"), requires=FLOATS, tags={"seen": "only in the simulator"})

suite = Suite(
    runtimes=["onnxruntime:qnn"],
    cases=[
        case(
            "infinity",
            MODEL,
            inputs={"x": [1.0, np.inf, -np.inf, np.nan]},
            known=Known("onnxruntime:qnn>=2.4", outcome="wrong", mismatch="values"),
        ),
        case("finite-or-nan", MODEL, inputs={"x": [1.0, 0.0, -2.0, np.nan]}),
    ],
)
