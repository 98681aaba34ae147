"""On the simulated NPU, Sigmoid gives only multiples of 2**-11, so a result that float16 could hold becomes zero.

Seen only in Qualcomm's simulator, and never tried on a phone. No upstream report is known.
"""

from functools import partial

from opgold import Case, Known, Onnx, Placement, Requires, Suite

FLOATS = Requires("an NPU with float16", lambda on: on.facts["npu_float16"])
MODEL = Onnx("y = Sigmoid(x)")

case = partial(Case, placement=Placement(takes="all"), requires=FLOATS, tags={"seen": "only in the simulator"})

suite = Suite(
    runtimes=["onnxruntime:qnn"],
    cases=[
        case(
            "negative",
            MODEL,
            inputs={"x": [-9.0, -7.0, -5.0]},
            contested="The error is small beside 1, and ONNX sets no accuracy for Sigmoid.",
            known=Known("onnxruntime:qnn>=2.4", outcome="wrong", mismatch="values"),
        ),
        case("positive", MODEL, inputs={"x": [1.0, 5.0, 9.0]}),
    ],
)
