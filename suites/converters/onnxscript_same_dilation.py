"""onnxscript writes out a Conv's SAME padding without its dilations, so the output is too small.

Before 0.4 it left the node alone, and ONNX Runtime refuses that (ort/conv_same_dilation.py).
"""

from opgold import Case, Known, Onnx, Releases, Requires, Suite, uniform

REWRITES = Requires("onnxscript 0.4 or later", Releases.parse("onnxscript>=0.4").has)


def case(name, dilation, **fields):
    text = f'y = Conv<auto_pad="SAME_UPPER", dilations=[{dilation}, {dilation}]>(x, w)'
    return Case(
        name,
        Onnx(text, constants={"w": uniform(shape=(1, 1, 3, 3))}),
        inputs={"x": uniform(shape=(1, 1, 5, 5))},
        **fields,
    )


suite = Suite(
    issue="https://github.com/microsoft/onnxscript/pull/3037",
    runtimes=["onnxscript"],
    cases=[
        case("dilated", 2, requires=REWRITES, known=Known("onnxscript>=0.4", outcome="wrong", mismatch="shape")),
        case("not-dilated", 1),
    ],
)
