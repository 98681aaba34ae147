"""Converting a Split into equal parts to opset 18 leaves out num_outputs, so the result does not load."""

from opgold import Case, Known, Onnx, Suite, uniform

suite = Suite(
    issue="https://github.com/onnx/onnx/pull/6020",
    runtimes=["onnx.version_converter"],
    cases=[
        Case(
            "from-11",
            Onnx("y, z = Split<axis=0>(x)", opset=11),
            inputs={"x": uniform(shape=(4,))},
            options={"opset": 18},
            known=[
                Known(
                    "onnx.version_converter<1.17",
                    outcome="refused",
                    stage="load",
                    message="Neither 'split' input nor 'num_outputs'",
                )
            ],
        ),
    ],
)
