"""onert's float Conv is wrong with SAME padding when a 2×2 kernel is as large as the image.

All the padding is then at the end. The first position comes out right, and the others as 0.

No upstream issue is known for this finding.
"""

from opgold import Case, Known, Onnx, Suite, uniform

MODEL = Onnx('y = Conv<auto_pad="SAME_UPPER">(x, w)', constants={"w": uniform(shape=(4, 3, 2, 2))})

suite = Suite(
    runtimes=["onert", "litert:reference"],
    cases=[
        Case(
            "whole-image",
            MODEL,
            inputs={"x": uniform(shape=(1, 3, 2, 2))},
            known=[Known("onert", outcome="wrong", mismatch="values")],
        ),
        Case("larger-image", MODEL, inputs={"x": uniform(shape=(1, 3, 2, 5))}),
    ],
)
