"""onnxslim folds a Pad into a Conv but leaves its auto_pad=VALID, which conflicts with the new padding.

Older releases stop earlier, on the fault of onnxslim_pad_conv_default_pads.py.
"""

from opgold import Case, Known, Onnx, Suite, uniform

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
            known=[
                Known("onnxslim<0.1.74", outcome="refused", stage="convert", message="KeyError: 'pads'"),
                Known(
                    "onnxslim>=0.1.74,<0.1.83", outcome="refused", stage="load", message="both 'auto_pad' and 'pads'"
                ),
            ],
        ),
    ],
)
