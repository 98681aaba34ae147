"""onnxsim drops the first of two Reshapes, although a 0 in the second's shape copies a size from it.

The report names the pass and the error, on Faster R-CNN. This cause is reconstructed from it.
"""

from opgold import Case, Known, Onnx, Suite, uniform

suite = Suite(
    issue="https://github.com/onnx/optimizer/issues/171",
    runtimes=["onnxsim"],
    cases=[
        Case(
            "incompatible",
            Onnx(
                """
                rows = Reshape(x, first)
                y = Reshape(rows, second)
                """,
                constants={"first": [3, 8], "second": [0, -1, 4]},
            ),
            inputs={"x": uniform(shape=(4, 6))},
            known=[Known("onnxsim>=0.4.31,<0.8.1", outcome="refused", stage="load", message="incompatible shapes")],
        ),
    ],
)
