"""onnxslim folds a Pad into one Conv and removes it, although another Conv reads it too."""

from opgold import Case, Known, Onnx, Suite, uniform

suite = Suite(
    issue="https://github.com/inisis/OnnxSlim/pull/21",
    runtimes=["onnxslim"],
    cases=[
        Case(
            "two-convs",
            Onnx(
                """
                padded = Pad<mode="constant">(x, pads)
                y = Conv<pads=[0, 0, 0, 0]>(padded, w_y)
                z = Conv<pads=[0, 0, 0, 0]>(padded, w_z)
                """,
                constants={
                    "pads": [0, 0, 1, 1, 0, 0, 1, 1],
                    "w_y": uniform(shape=(1, 1, 3, 3)),
                    "w_z": uniform(shape=(1, 1, 2, 2)),
                },
            ),
            inputs={"x": uniform(shape=(1, 1, 3, 3))},
            known=[Known("onnxslim<0.1.33", outcome="refused", stage="load", message="'padded' is not a graph input")],
        ),
    ],
)
