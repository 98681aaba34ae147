"""GeluFusion drops the axis that a constant of shape [1] gives to a scalar.

No upstream report is known.
"""

from opgold import Case, Known, Onnx, Suite

GELU = """
    scaled = Div(x, root_two)
    erf = Erf(scaled)
    shifted = Add(erf, one)
    product = Mul(x, shifted)
    y = Mul(product, half)
"""


def case(name, root_two, **fields):
    model = Onnx(GELU, constants={"root_two": root_two, "one": 1.0, "half": 0.5})
    return Case(name, model, inputs={"x": 1.75}, **fields)


suite = Suite(
    runtimes=["onnxruntime"],
    cases=[
        case("rank-1-constant", [2**0.5], known=[Known("onnxruntime>=1.15", outcome="wrong", mismatch="shape")]),
        case("scalar-constant", 2**0.5),
    ],
)
