"""Shape inference takes a one-element Gather of a Shape for a scalar, so TopK's k is refused.

Fixed by https://github.com/microsoft/onnxruntime/pull/29084.
"""

from opgold import Case, Known, Onnx, Suite, uniform

suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/29072",
    runtimes=["onnxruntime"],
    cases=[
        Case(
            "k-is-the-last-axis",
            Onnx(
                """
                shape = Shape(x)
                k = Gather(shape, last)
                values, indices = TopK(x, k)
                """,
                constants={"last": [-1]},
            ),
            inputs={"x": uniform(shape=(2, 4))},
            known=[
                Known(
                    "onnxruntime>=1.24,<1.28",
                    outcome="refused",
                    stage="load",
                    message="K input must be a one-dimensional tensor",
                    also="unoptimised",
                )
            ],
        ),
    ],
)
