"""WebGPU's linear and cubic Resize get a channels-last image wrong, since they scale only the last two axes.

The height of an NHWC image is its second axis. The provider takes the node all the same. No upstream report is known.
"""

import numpy as np

from opgold import Case, Known, Onnx, Placement, Suite

WRONG = Known("onnxruntime:webgpu", outcome="wrong", mismatch="values")


def case(name, mode, axis, y, **fields):
    """Two pixels, 0 and 4, become four. Their centres lie at -1/4, 1/4, 3/4 and 5/4 of the way between the two."""
    scales = np.where(np.arange(4) == axis, 2, 1)
    model = Onnx(f'y = Resize<mode="{mode}">(x, "", scales)', constants={"scales": np.float32(scales)})
    shape = np.where(scales == 2, -1, 1)
    inputs, expected = {"x": np.float32([0, 4]).reshape(shape)}, {"y": np.float32(y).reshape(shape)}
    return Case(name, model, inputs=inputs, expected=expected, placement=Placement(takes="all"), **fields)


LINEAR = [0, 1, 3, 4]
# Keys' kernel with a = -0.75 weighs pixels at distances 3/4, 5/4 and 7/4 by 67, -27 and -9 in 256. The edges repeat.
CUBIC = 4 * np.array([-27, 67 - 9, 256 - (67 - 9), 256 + 27]) / 256

suite = Suite(
    runtimes=["onnxruntime:webgpu"],
    cases=[
        case("linear", "linear", 1, LINEAR, known=WRONG),
        case("cubic", "cubic", 1, CUBIC, known=WRONG),
        case("nearest", "nearest", 1, [0, 0, 4, 4]),
        case("linear-channels-first", "linear", 2, LINEAR),
        case("cubic-channels-first", "cubic", 2, CUBIC),
    ],
)
