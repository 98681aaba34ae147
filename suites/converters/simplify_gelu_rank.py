"""onnxsim's Gelu fusion drops the axis that a constant of shape [1, 1] broadcasts in.

No upstream report is known.
"""

from opgold import Case, Known, Onnx, Releases, Requires, Suite

READS_OPSET_20 = Requires("onnxsim 0.4.30 or later", Releases.parse("onnxsim>=0.4.30").has)
GELU = """
    scaled = Div(x, root_two)
    erf = Erf(scaled)
    shifted = Add(erf, one)
    product = Mul(x, shifted)
    y = Mul(product, half)
"""


def case(name, root_two, **fields):
    model = Onnx(GELU, opset=20, constants={"root_two": root_two, "one": 1.0, "half": 0.5})
    return Case(name, model, inputs={"x": [1.0, -2.0]}, requires=READS_OPSET_20, **fields)


suite = Suite(
    runtimes=["onnxsim"],
    cases=[
        case("rank-2-constant", [[2**0.5]], known=[Known("onnxsim>=0.8.1", outcome="wrong", mismatch="shape")]),
        case("scalar-constant", 2**0.5),
    ],
)
