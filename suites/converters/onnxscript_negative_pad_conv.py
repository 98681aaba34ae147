"""onnxscript folds a Pad that crops into the Conv after it, whose padding may not be negative."""

from opgold import Case, Known, Onnx, Suite, uniform

suite = Suite(
    issue="https://github.com/microsoft/onnxscript/issues/2838",
    runtimes=["onnxscript"],
    cases=[
        Case(
            "crop",
            Onnx(
                """
                cropped = Pad(x, pads)
                y = Conv(cropped, w)
                """,
                opset=18,
                constants={"pads": [0, 0, -1, -1, 0, 0, -1, -1], "w": uniform(shape=(2, 1, 2, 2))},
            ),
            inputs={"x": uniform(shape=(1, 1, 5, 5))},
            known=[
                Known(
                    "onnxscript>=0.4,<0.7.1",
                    outcome="refused",
                    stage="load",
                    message="must not contain negative values",
                )
            ],
        ),
    ],
)
