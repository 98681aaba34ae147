"""Converting Resize from opset 10 to 11 moves its samples, from asymmetric coordinates to half_pixel."""

from opgold import Case, Known, Onnx, Suite

suite = Suite(
    issue="https://github.com/onnx/onnx/issues/8480",
    runtimes=["onnx.version_converter"],
    cases=[
        Case(
            "linear",
            Onnx('y = Resize<mode="linear">(x, scales)', opset=10, constants={"scales": [1.0, 1.0, 1.0, 2.0]}),
            inputs={"x": [[[[0.0, 2.0, 6.0]]]]},
            expected={"y": [[[[0.0, 1.0, 2.0, 4.0, 6.0, 6.0]]]]},
            options={"opset": 11},
            known=[Known("onnx.version_converter<1.24", outcome="wrong", mismatch="values")],
        ),
    ],
)
