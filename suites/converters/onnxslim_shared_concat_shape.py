"""onnxslim removes a Concat that gives several Reshapes their shape, although some still need it."""

from opgold import Case, Known, Onnx, Suite, uniform

suite = Suite(
    issue="https://github.com/inisis/OnnxSlim/issues/305",
    runtimes=["onnxslim"],
    cases=[
        Case(
            "two-reshapes",
            Onnx(
                """
                shape = Concat<axis=0>(rows, two, two)
                left = Reshape(a, shape)
                right = Reshape(b, shape)
                y = Add(left, right)
                z = Neg(rows)  # onnxslim would remove an input that is no longer read
                """,
                constants={"two": [2]},
                inputs=dict.fromkeys("ab", "float[N,M]"),
                outputs={"y": "float[A,B,C]", "z": "int64[1]"},
            ),
            inputs={"a": uniform(shape=(3, 4)), "b": uniform(shape=(3, 4)), "rows": [3]},
            known=[
                Known(
                    "onnxslim>=0.1.88,<0.1.90", outcome="refused", stage="load", message="'shape' is not a graph input"
                )
            ],
        ),
    ],
)
