"""onnx.reference's ConvTranspose gives every group the first group's bias.

It has groups from 1.17. No upstream report is known.
"""

from opgold import Case, Known, Onnx, Releases, Requires, Suite

HAS_GROUPS = Requires("onnx 1.17 or later", Releases.parse("onnx.reference>=1.17").has)


def case(name, first, second, **fields):
    model = Onnx("y = ConvTranspose<group=2>(x, w, b)", constants={"w": [[[2.0]], [[3.0]]], "b": [first, second]})
    expected = {"y": [[[2 + first], [3 + second]]]}
    return Case(name, model, inputs={"x": [[[1.0], [1.0]]]}, expected=expected, requires=HAS_GROUPS, **fields)


suite = Suite(
    runtimes=["onnx.reference"],
    cases=[
        case("different-biases", 10.0, 20.0, known=[Known("onnx.reference>=1.17", outcome="wrong", mismatch="values")]),
        case("equal-biases", 10.0, 10.0),
    ],
)
