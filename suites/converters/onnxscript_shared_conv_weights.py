"""onnxscript loses the weights of a Conv and BatchNormalization that are applied twice, as in a Siamese network."""

from opgold import Case, Known, Onnx, Suite, uniform

NORM = {
    **dict.fromkeys(("shift", "mean"), uniform(shape=(2,))),
    **dict.fromkeys(("scale", "variance"), uniform(1, 3, shape=(2,))),
}

suite = Suite(
    issue="https://github.com/microsoft/onnxscript/pull/2883",
    runtimes=["onnxscript"],
    cases=[
        Case(
            "applied-twice",
            Onnx(
                """
                a = Conv(left, w, bias)
                y = BatchNormalization(a, scale, shift, mean, variance)
                b = Conv(right, w, bias)
                z = BatchNormalization(b, scale, shift, mean, variance)
                """,
                opset=18,
                constants={"w": uniform(shape=(2, 1, 2, 2)), "bias": uniform(shape=(2,)), **NORM},
            ),
            inputs=dict.fromkeys(("left", "right"), uniform(shape=(1, 1, 3, 3))),
            known=[
                Known("onnxscript>=0.5,<0.6", outcome="wrong", mismatch="values"),
                Known("onnxscript>=0.6,<0.7", outcome="refused", stage="load", message="is not a graph input"),
            ],
        ),
    ],
)
