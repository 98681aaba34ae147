"""onnxscript fails on a grouped ConvTranspose that is followed by a BatchNormalization."""

from opgold import Case, Known, Onnx, Suite, uniform

NORM = {
    **dict.fromkeys(("shift", "mean"), uniform(shape=(4,))),
    **dict.fromkeys(("scale", "variance"), uniform(1, 3, shape=(4,))),
}

suite = Suite(
    issue="https://github.com/microsoft/onnxscript/issues/2867",
    runtimes=["onnxscript"],
    cases=[
        Case(
            "two-groups",
            Onnx(
                """
                spread = ConvTranspose<group=2>(x, w)
                y = BatchNormalization(spread, scale, shift, mean, variance)
                """,
                opset=18,
                constants={"w": uniform(shape=(4, 2, 2, 2)), **NORM},
            ),
            inputs={"x": uniform(shape=(1, 4, 2, 2))},
            known=[Known("onnxscript>=0.5,<0.7", outcome="refused", stage="convert", message="could not be broadcast")],
        ),
    ],
)
