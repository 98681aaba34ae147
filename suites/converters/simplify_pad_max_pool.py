"""onnxsim folds a zero Pad into MaxPool, which changes the result for negative inputs."""

from opgold import Case, Known, Onnx, Suite, uniform

suite = Suite(
    issue="https://github.com/onnxsim/onnxsim/issues/290",
    runtimes=["onnxsim"],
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
            known=[Known("onnxsim<0.7", outcome="wrong", mismatch="values")],
        ),
    ],
)
