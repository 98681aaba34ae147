"""onnxsim folds a Pad into an AveragePool that then leaves the zeros out of its averages."""

from opgold import Case, Known, Onnx, Suite, uniform

suite = Suite(
    issue="https://github.com/onnx/optimizer/pull/108",
    runtimes=["onnxsim"],
    cases=[
        Case(
            "zeros-count",
            Onnx(
                """
                padded = Pad(x, pads)
                y = AveragePool<kernel_shape=[2, 2]>(padded)
                """,
                constants={"pads": [0, 0, 1, 1, 0, 0, 1, 1]},
            ),
            inputs={"x": uniform(shape=(1, 1, 3, 3))},
            known=[Known("onnxsim<0.4.13", outcome="wrong", mismatch="values")],
        ),
    ],
)
