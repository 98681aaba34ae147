"""With strides of 1, onnx.reference's MaxPool gives indices that do not point at the maxima.

It unravels a place in the window by the output's shape, and leaves the channel out. No upstream report is known.
"""

from opgold import Case, Known, Onnx, Suite

WRONG = Known("onnx.reference", outcome="wrong", mismatch="values")


def case(name, kernel, x, y, indices):
    model = Onnx(f"y, indices = MaxPool<kernel_shape={kernel}>(x)")
    return Case(name, model, inputs={"x": [x]}, expected={"y": [y], "indices": [indices]}, known=WRONG)


suite = Suite(
    runtimes=["onnx.reference"],
    cases=[
        case("columns", [2, 1], [[[1.0, 2.0], [3.0, 4.0]]], [[[3.0, 4.0]]], [[[2, 3]]]),
        case("second-channel", [1, 1], [[[1.0]], [[2.0]]], [[[1.0]], [[2.0]]], [[[0]], [[1]]]),
    ],
)
