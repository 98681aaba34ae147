"""With strides of 1, onnx.reference's MaxPool pads only images: in 1-D or 3-D it ignores the padding or fails.

No upstream report is known.
"""

from opgold import Case, Known, Onnx, Suite


def case(name, padding, known):
    model = Onnx(f"y = MaxPool<kernel_shape=[2], {padding}>(x)")
    return Case(name, model, inputs={"x": [[[1.0, 3.0, 2.0]]]}, expected={"y": [[[3.0, 3.0, 2.0]]]}, known=known)


suite = Suite(
    runtimes=["onnx.reference"],
    cases=[
        case("explicit", "pads=[0, 1]", Known("onnx.reference", outcome="wrong", mismatch="shape")),
        case(
            "same",
            'auto_pad="SAME_UPPER"',
            Known("onnx.reference", outcome="refused", stage="run", message="index out of range"),
        ),
    ],
)
