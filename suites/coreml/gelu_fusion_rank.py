"""coremltools' pass common::fuse_gelu_exact drops the axis that a constant of shape [1, 1] broadcasts in.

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
WRONG = Known("coreml:emulated", outcome="wrong", mismatch="shape")


def case(name, root_two, passes, **fields):
    model = Onnx(GELU, constants={"root_two": root_two, "one": 1.0, "half": 0.5})
    return Case(name, model, inputs={"x": [1.0, -2.0]}, options={"pass_pipeline": passes}, **fields)


suite = Suite(
    runtimes=["coreml:emulated"],
    cases=[
        case("that-pass-alone", [[2**0.5]], ["common::fuse_gelu_exact"], known=WRONG),
        case("default-passes", [[2**0.5]], None, known=WRONG),
        case("no-passes", [[2**0.5]], []),
        case("scalar-constant", 2**0.5, None),
    ],
)
