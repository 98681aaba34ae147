"""onnxsim folds a Pad into a Conv but leaves its auto_pad=VALID, which conflicts with the new padding.

The pass is onnxoptimizer's, and was part of onnx when this was reported.
"""

from opgold import Case, Known, Onnx, Suite, uniform

suite = Suite(
    issue="https://github.com/onnx/onnx/issues/3259",
    runtimes=["onnxsim"],
    cases=[
        Case(
            "valid",
            Onnx(
                """
                padded = Pad(x, pads)
                y = Conv<auto_pad="VALID">(padded, w)
                """,
                constants={"pads": [0, 0, 1, 1, 0, 0, 1, 1], "w": uniform(shape=(1, 1, 3, 3))},
            ),
            inputs={"x": uniform(shape=(1, 1, 4, 4))},
            known=[Known("onnxsim<0.6.2", outcome="refused", stage="load", message="both 'auto_pad' and 'pads'")],
        ),
    ],
)
