"""Merging two Reshapes forgets allowzero, so an empty tensor comes out in the wrong shape.

Fixed by https://github.com/microsoft/onnxruntime/pull/28349.
"""

from opgold import Case, Known, Onnx, Suite, uniform

suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/28348",
    runtimes=["onnxruntime"],
    cases=[
        Case(
            "empty-tensor",
            Onnx(
                """
                between = Reshape(x, first)
                y = Reshape<allowzero=1>(between, second)
                """,
                constants={"first": [2, 6, -1], "second": [0, 0, 5]},
                outputs={"y": "float[A,B,C]"},
            ),
            inputs={"x": uniform(shape=(0, 4, 3))},
            known=[Known("onnxruntime>=1.21,<1.27", outcome="wrong", mismatch="shape", message="shape (0, 4, 5)")],
        ),
    ],
)
