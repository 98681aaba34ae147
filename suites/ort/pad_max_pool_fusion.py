"""A zero Pad folded into MaxPool's own padding no longer beats negative inputs."""

from opgold import Case, Known, Onnx, Suite, uniform

suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/24737",
    runtimes=["onnxruntime"],
    cases=[
        Case(
            "negative-inputs",
            Onnx(
                """
                padded = Pad(x, pads)
                y = MaxPool<kernel_shape=[2, 2], pads=[0, 0, 0, 0]>(padded)
                """,
                constants={"pads": [0, 0, 1, 1, 0, 0, 1, 1]},
            ),
            inputs={"x": uniform(-1, 0, shape=(1, 1, 3, 3))},
            known=[Known("onnxruntime>=1.17,<1.32", outcome="wrong", mismatch="values")],
        ),
    ],
)
