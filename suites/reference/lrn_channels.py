"""onnx.reference's LRN loops over the batch where it should loop over the channels.

The oracle computes LRN itself, so the golden owes nothing to the evaluator under test.
"""

from opgold import Case, Known, Onnx, Suite, uniform

suite = Suite(
    issue="https://github.com/onnx/onnx/issues/7805",
    runtimes=["onnx.reference"],
    cases=[
        Case(
            "three-channels",
            Onnx("y = LRN<size=3, alpha=0.3, beta=0.75, bias=1.0>(x)"),
            inputs={"x": uniform(-6, 6, shape=(1, 3, 1, 2))},
            known=[Known("onnx.reference>=1.14,<1.24", outcome="wrong", mismatch="values")],
        ),
    ],
)
