"""On the simulated NPU, a QuantizeLinear and DequantizeLinear between float nodes do not saturate.

Seen only in Qualcomm's simulator, and never tried on a phone. No upstream report is known.
"""

from functools import partial

import numpy as np

from opgold import Case, Known, Onnx, Placement, Requires, Suite

FLOATS = Requires("an NPU with float16", lambda on: on.facts["npu_float16"])
MODEL = Onnx(
    """
    negated = Neg(x)
    steps = QuantizeLinear(negated, scale, zero)
    real = DequantizeLinear(steps, scale, zero)
    y = Neg(real)
    """,
    constants={"scale": 0.25, "zero": np.uint8(128)},
)

case = partial(Case, placement=Placement(takes="all"), requires=FLOATS, tags={"seen": "only in the simulator"})

suite = Suite(
    runtimes=["onnxruntime:qnn"],
    cases=[
        case(
            "beyond-the-range",
            MODEL,
            inputs={"x": [100.0, -100.0]},
            expected={"y": [32.0, -31.75]},
            known=Known("onnxruntime:qnn>=2.4", outcome="wrong", mismatch="values"),
        ),
        case("on-the-steps", MODEL, inputs={"x": [10.0, -0.25]}),
    ],
)
