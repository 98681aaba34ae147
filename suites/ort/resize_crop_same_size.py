"""Resize with tf_crop_and_resize ignores the region of interest on an axis whose size does not change.

No upstream report is known.
"""

from opgold import Case, Known, Onnx, Suite, uniform

CROP = 'y = Resize<mode="linear", coordinate_transformation_mode="tf_crop_and_resize">(x, roi, , sizes)'
WRONG = Known("onnxruntime>=1.15", outcome="wrong", mismatch="values", also="unoptimised")


def case(name, sizes, end=0.5, **fields):
    model = Onnx(CROP, constants={"roi": [0.0, 0.0, 1.0, end], "sizes": sizes})
    return Case(name, model, inputs={"x": uniform(shape=(2, 3))}, **fields)


suite = Suite(
    runtimes=["onnxruntime"],
    cases=[
        case("same-size", [2, 3], known=WRONG),
        case("same-width", [3, 3], known=WRONG),
        case("by-less-than-a-pixel", [2, 3], 0.875, known=WRONG),
        case("wider", [2, 5]),
    ],
)
