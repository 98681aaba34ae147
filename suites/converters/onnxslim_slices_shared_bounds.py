"""onnxslim gives two pairs of Slices the same bounds when it merges pairs that share a constant.

The nodes have names, since old releases confuse those that have none.
"""

from opgold import Case, Known, Onnx, Suite, uniform

suite = Suite(
    issue="https://github.com/inisis/OnnxSlim/pull/280",
    runtimes=["onnxslim"],
    cases=[
        Case(
            "two-quadrants",
            Onnx(
                """
                [s1] top = Slice(x, zero, two, rows, one)
                [s2] top_left = Slice(top, zero, two, columns, one)
                [s3] bottom = Slice(x, two, four, rows, one)
                [s4] bottom_left = Slice(bottom, zero, two, columns, one)
                [sub] y = Sub(top_left, bottom_left)
                """,
                constants={"zero": [0], "one": [1], "two": [2], "four": [4], "rows": [0], "columns": [1]},
            ),
            inputs={"x": uniform(shape=(4, 4))},
            known=[Known("onnxslim<0.1.84", outcome="wrong", mismatch="values")],
        ),
    ],
)
