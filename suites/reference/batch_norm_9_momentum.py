"""Before opset 14, onnx.reference's BatchNormalization mixes the batch's own statistics into those it was given."""

from opgold import Case, Known, Onnx, Releases, Requires, Suite

CONSTANTS = {"scale": [3.0], "bias": [1.0], "mean": [2.0], "variance": [4.0]}
MIXES = Known("onnx.reference>=1.14", outcome="wrong", mismatch="values")
RUNS = Requires("onnx 1.14 or later", Releases.parse("onnx.reference>=1.14").has)  # 1.13 cannot run this version


def case(opset, **fields):
    model = Onnx(
        "y = BatchNormalization<epsilon=0.0>(x, scale, bias, mean, variance)", opset=opset, constants=CONSTANTS
    )
    return Case(f"opset-{opset}", model, inputs={"x": [[[4.0, 10.0]]]}, expected={"y": [[[4.0, 13.0]]]}, **fields)


suite = Suite(
    issue="https://github.com/onnx/onnx/pull/8442",
    runtimes=["onnx.reference"],
    cases=[case(13, known=MIXES, requires=RUNS), case(15)],
)
