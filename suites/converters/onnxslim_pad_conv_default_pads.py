"""onnxslim fails on a Pad before a Conv that leaves its pads to the default."""

from opgold import Case, Known, Onnx, Suite, uniform

suite = Suite(
    issue="https://github.com/inisis/OnnxSlim/pull/214",
    runtimes=["onnxslim"],
    cases=[
        Case(
            "left-out",
            Onnx(
                """
                padded = Pad<mode="constant">(x, pads)
                y = Conv(padded, w)
                """,
                constants={"pads": [0, 0, 1, 1, 0, 0, 1, 1], "w": uniform(shape=(1, 1, 3, 3))},
            ),
            inputs={"x": uniform(shape=(1, 1, 4, 4))},
            known=[Known("onnxslim<0.1.74", outcome="refused", stage="convert", message="KeyError: 'pads'")],
        ),
    ],
)
