"""DivMulFusion turns (1 / d) * x into x / d for integers too, although 1 / d has been cut to zero.

No upstream report is known.
"""

from opgold import Case, Known, Onnx, Suite

TEXT = "reciprocal = Div(one, d)  y = Mul(reciprocal, x)"

suite = Suite(
    runtimes=["onnxruntime"],
    cases=[
        Case(
            "int64",
            Onnx(TEXT, constants={"one": 1}),
            inputs={"d": [1, 2, -3], "x": [6, 6, 6]},
            expected={"y": [6, 0, 0]},
            known=[Known("onnxruntime>=1.15", outcome="wrong", mismatch="values")],
        ),
        Case("float", Onnx(TEXT, constants={"one": 1.0}), inputs={"d": [1.0, 2.0, -3.0], "x": [6.0, 6.0, 6.0]}),
    ],
)
