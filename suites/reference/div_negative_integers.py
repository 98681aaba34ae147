"""onnx.reference's integer Div rounds a negative quotient down, not towards zero."""

from opgold import Case, Known, Onnx, Suite

suite = Suite(
    issue="https://github.com/onnx/onnx/pull/7585",
    runtimes=["onnx.reference"],
    cases=[
        Case(
            "mixed-signs",
            Onnx("y = Div(a, b)"),
            inputs={"a": [-7, 7, 7], "b": [2, -2, 2]},
            expected={"y": [-3, -3, 3]},
            known=[Known("onnx.reference>=1.20,<1.21", outcome="wrong", mismatch="values")],
        ),
    ],
)
