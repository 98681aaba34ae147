"""Converting Pad from opset 10 to 11 fails if it leaves its value to the default."""

from opgold import Case, Known, Onnx, Suite, uniform

suite = Suite(
    issue="https://github.com/onnx/onnx/pull/4795",
    runtimes=["onnx.version_converter"],
    cases=[
        Case(
            "no-value",
            Onnx('y = Pad<mode="constant", pads=[1, 2]>(x)', opset=10),
            inputs={"x": uniform(shape=(3,))},
            options={"opset": 11},
            known=[
                Known(
                    "onnx.version_converter<1.14",
                    outcome="refused",
                    stage="convert",
                    message="undefined attribute 'value'",
                )
            ],
        ),
    ],
)
