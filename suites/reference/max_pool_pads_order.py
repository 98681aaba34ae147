"""With strides of 1, onnx.reference's MaxPool reads pads as top, bottom, left, right, so it pads the wrong sides.

No upstream report is known.
"""

from opgold import Case, Known, Onnx, Suite


def case(name, pads, y, **fields):
    model = Onnx(f"y = MaxPool<kernel_shape=[2, 2], pads={pads}>(x)")
    return Case(name, model, inputs={"x": [[[[1.0, 2.0], [3.0, 4.0]]]]}, expected={"y": [[y]]}, **fields)


suite = Suite(
    runtimes=["onnx.reference"],
    cases=[
        case("left", [0, 1, 0, 0], [[3.0, 4.0]], known=[Known("onnx.reference", outcome="wrong", mismatch="shape")]),
        case("top", [1, 0, 0, 0], [[2.0], [4.0]]),
    ],
)
