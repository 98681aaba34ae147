"""On the simulated NPU, LogSoftmax over an axis of length 1 is not zero.

Seen only in Qualcomm's simulator, and never tried on a phone. No upstream issue is known for this finding.
"""

from functools import partial

from opgold import Case, Known, Onnx, Placement, Requires, Suite

FLOATS = Requires("an NPU with float16", lambda on: on.facts["npu_float16"])
MODEL = Onnx("y = LogSoftmax(x)")

case = partial(Case, placement=Placement(takes="all"), requires=FLOATS, tags={"seen": "only in the simulator"})

suite = Suite(
    runtimes=["onnxruntime:qnn"],
    cases=[
        case(
            "one-class",
            MODEL,
            inputs={"x": [[-1.0], [0.0], [1.0]]},
            known=Known("onnxruntime:qnn>=2.4", outcome="wrong", mismatch="values"),
        ),
        case("three-classes", MODEL, inputs={"x": [[-1.0, 0.0, 1.0]]}),
    ],
)
