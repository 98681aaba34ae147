"""Sign, Clip and Max misjudge int64 values between 2**31 and 2**32, whose low half looks negative.

The link is a proposed fix, whose thread traces the fault to Eigen's SSE2 code.
"""

from opgold import Case, Known, Onnx, Suite

INPUTS = {"x": [2**31, 2**32 - 1, 2**31 + 5, 7] * 2}
LOW_HALF = Known("onnxruntime>=1.21,<1.32", outcome="wrong", mismatch="values", arch="x86_64", also="unoptimised")

suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/pull/25280",
    runtimes=["onnxruntime"],
    cases=[
        Case("sign", Onnx("y = Sign(x)"), inputs=INPUTS, known=[LOW_HALF]),
        Case("clip", Onnx("y = Clip(x, zero)", constants={"zero": 0}), inputs=INPUTS, known=[LOW_HALF]),
        Case("max", Onnx("y = Max(x, zero)", constants={"zero": 0}), inputs=INPUTS, known=[LOW_HALF]),
    ],
)
