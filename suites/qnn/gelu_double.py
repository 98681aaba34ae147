"""Qualcomm's provider claims a float64 Gelu and then fails to load it, where it leaves a Tanh to the CPU.

Seen only in Qualcomm's simulator, and never tried on a phone. No upstream report is known.
"""

from functools import partial

import numpy as np

from opgold import Case, Known, Onnx, Placement, Requires, Suite

FLOATS = Requires("an NPU with float16", lambda on: on.facts["npu_float16"])

case = partial(
    Case,
    inputs={"x": np.float64([1, 2])},
    placement=Placement(takes="none"),
    requires=FLOATS,
    tags={"seen": "only in the simulator"},
)

suite = Suite(
    runtimes=["onnxruntime:qnn"],
    cases=[
        case(
            "gelu",
            Onnx("y = Gelu(x)", opset=20),
            known=Known(
                "onnxruntime:qnn>=2.4",
                outcome="refused",
                stage="load",
                message=["Unsupported FP64 data type", "Failed to compose Qnn graph"],
            ),
        ),
        case("tanh", Onnx("y = Tanh(x)", opset=20)),
    ],
)
