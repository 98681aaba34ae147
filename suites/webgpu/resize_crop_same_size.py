"""WebGPU's Resize with tf_crop_and_resize ignores the region of interest if the size does not change.

The CPU's kernel does too (ort/resize_crop_same_size.py). No upstream report is known.
"""

from opgold import Case, Known, Onnx, Placement, Suite

RESIZE = 'y = Resize<mode="linear", coordinate_transformation_mode="tf_crop_and_resize">(x, roi, "", sizes)'


def case(name, y, **fields):
    """The right half of a ramp from 0 to 4."""
    model = Onnx(RESIZE, constants={"roi": [0.0, 0.0, 0.0, 0.5, 1.0, 1.0, 1.0, 1.0], "sizes": [1, 1, 1, len(y)]})
    inputs = {"x": [[[[0.0, 2.0, 4.0]]]]}
    return Case(name, model, inputs=inputs, expected={"y": [[[y]]]}, placement=Placement(takes="all"), **fields)


suite = Suite(
    runtimes=["onnxruntime:webgpu"],
    cases=[
        case("same-size", [2.0, 3.0, 4.0], known=Known("onnxruntime:webgpu", outcome="wrong", mismatch="values")),
        case("smaller", [2.0, 4.0]),
    ],
)
