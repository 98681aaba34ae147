"""An int64 ReduceSum loses its low bits above 2**53, as a sum of doubles would, although nothing overflows.

No upstream report is known.
"""

from opgold import Case, Known, Onnx, Suite

SUM = Onnx("y = ReduceSum(x)")

suite = Suite(
    runtimes=["onnxruntime"],
    cases=[
        Case(
            "above-53-bits",
            SUM,
            inputs={"x": [2**53 + 1, 2]},
            known=[Known("onnxruntime>=1.27", outcome="wrong", mismatch="values", also="unoptimised")],
        ),
        Case("within-53-bits", SUM, inputs={"x": [2**52 + 1, 2]}),
    ],
)
