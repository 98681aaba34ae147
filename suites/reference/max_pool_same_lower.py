"""With a stride, onnx.reference's MaxPool rounds the size of a SAME_LOWER output down, and loses the last window.

No upstream report is known.
"""

from opgold import Case, Known, Onnx, Suite


def case(name, auto_pad, y, **fields):
    model = Onnx(f'y = MaxPool<kernel_shape=[2], strides=[2], auto_pad="{auto_pad}">(x)')
    return Case(name, model, inputs={"x": [[[1.0, 2.0, 3.0]]]}, expected={"y": [[y]]}, **fields)


suite = Suite(
    runtimes=["onnx.reference"],
    cases=[
        case("lower", "SAME_LOWER", [1.0, 3.0], known=[Known("onnx.reference", outcome="wrong", mismatch="shape")]),
        case("upper", "SAME_UPPER", [2.0, 3.0]),
    ],
)
