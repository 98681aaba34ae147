"""DivMulFusion drops the axis that a 1 of shape [1, 1] broadcasts into (1 / d) * x.

No upstream report is known.
"""

from opgold import Case, Known, Onnx, Suite


def case(name, one, **fields):
    model = Onnx("reciprocal = Div(one, d)  y = Mul(reciprocal, x)", constants={"one": one})
    return Case(name, model, inputs={"d": [2.0, -4.0], "x": [6.0, 6.0]}, **fields)


suite = Suite(
    runtimes=["onnxruntime"],
    cases=[
        case("rank-2-one", [[1.0]], known=[Known("onnxruntime>=1.15", outcome="wrong", mismatch="shape")]),
        case("scalar-one", 1.0),
    ],
)
