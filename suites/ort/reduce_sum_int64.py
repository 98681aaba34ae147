"""An int64 ReduceSum loses its low bits above 2**53, as a sum of doubles would, although nothing overflows.

No upstream report is known.
"""

from opgold import Case, Known, Onnx, Suite

SUM = Onnx("y = ReduceSum(x)")
ROUNDED = Known("onnxruntime>=1.27", outcome="wrong", mismatch="values", also="unoptimised")

suite = Suite(
    runtimes=["onnxruntime"],
    cases=[
        Case("above-53-bits", SUM, inputs={"x": [2**53 + 1, 2]}, known=ROUNDED),
        Case("of-magnitudes", Onnx("y = ReduceL1(x)"), inputs={"x": [2**53 + 1, -2]}, known=ROUNDED),
        Case("within-53-bits", SUM, inputs={"x": [2**52 + 1, 2]}),
    ],
)
