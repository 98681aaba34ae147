"""onnxslim folds a Pad into a Conv but leaves its auto_pad=VALID, which conflicts with the new padding."""

from opgold import Case, Known, Onnx, Releases, Requires, Suite, uniform

# Before that, the fault of onnxslim_pad_conv_default_pads.py hides this one.
CONVERTS = Requires("onnxslim 0.1.74 or later", Releases.parse("onnxslim>=0.1.74").has)

suite = Suite(
    issue="https://github.com/inisis/OnnxSlim/pull/268",
    runtimes=["onnxslim"],
    cases=[
        Case(
            "valid",
            Onnx(
                """
                padded = Pad<mode="constant">(x, pads)
                y = Conv<auto_pad="VALID">(padded, w)
                """,
                constants={"pads": [0, 0, 1, 1, 0, 0, 1, 1], "w": uniform(shape=(1, 1, 3, 3))},
            ),
            inputs={"x": uniform(shape=(1, 1, 4, 4))},
            requires=CONVERTS,
            known=Known(
                "onnxslim>=0.1.74,<0.1.83", outcome="refused", stage="load", message="both 'auto_pad' and 'pads'"
            ),
        ),
    ],
)
