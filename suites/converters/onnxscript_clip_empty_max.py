"""onnxscript fails on a Relu and a Clip in a row if the Clip's maximum is an empty name."""

from opgold import Case, Known, Onnx, Suite, uniform

suite = Suite(
    issue="https://github.com/microsoft/onnxscript/issues/2836",
    runtimes=["onnxscript"],
    cases=[
        Case(
            "empty-name",
            Onnx(
                """
                positive = Relu(x)
                y = Clip(positive, low, "")
                """,
                opset=18,
                constants={"low": 0.25},
            ),
            inputs={"x": uniform(shape=(8,))},
            known=[
                Known(
                    "onnxscript>=0.3.2,<0.7.1", outcome="refused", stage="convert", message="no attribute 'const_value'"
                )
            ],
        ),
    ],
)
