"""onnx2tf loses the Transpose to channels last that follows a Squeeze with nothing to squeeze.

Only 2.6.9 was tried. No upstream report is known.
"""

from opgold import Case, Known, Onnx, Suite, uniform


def case(name, first, **fields):
    model = Onnx(f"same = {first}(x)  y = Transpose<perm=[0, 2, 3, 1]>(same)", opset=16)
    return Case(name, model, inputs={"x": uniform(shape=(3, 2, 5, 4))}, **fields)


suite = Suite(
    runtimes=["onnx2tf"],
    cases=[
        case("after-squeeze", "Squeeze", known=[Known("onnx2tf", outcome="wrong", mismatch="shape")]),
        case("after-neg", "Neg"),
    ],
)
