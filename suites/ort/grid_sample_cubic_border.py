"""A bicubic GridSample with border padding moves an outside point to the edge, rather than its neighbours."""

import numpy as np

from opgold import Case, Known, Onnx, Suite

ROW = np.float32([1, 9, 4, 6, 2])
MODEL = Onnx('y = GridSample<mode="bicubic", padding_mode="border", align_corners=1>(x, grid)')


def cubic(position):
    """Cubic convolution of ROW with a = -0.75, its ends repeated."""
    taps = np.floor(position) + np.arange(-1, 3)
    distance = abs(position - taps)
    near, far = np.polyval([1.25, -2.25, 0, 1], distance), np.polyval([-0.75, 3.75, -6, 3], distance)
    return np.where(distance <= 1, near, far) @ ROW[np.clip(taps, 0, len(ROW) - 1).astype(int)]


def case(name, position, **fields):
    inputs = {"x": np.tile(ROW, (1, 1, 3, 1)), "grid": [[[[position / 2 - 1, 0.0]]]]}
    return Case(name, MODEL, inputs=inputs, expected={"y": np.float32([[[[cubic(position)]]]])}, **fields)


suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/10607",
    runtimes=["onnxruntime"],
    cases=[
        case(
            "just-outside",
            -0.25,
            known=[Known("onnxruntime<1.17", outcome="wrong", mismatch="values", also="unoptimised")],
            contested="PyTorch clamps the neighbours, but onnx.reference clamps the point.",
        ),
        case("inside", 0.25),
    ],
)
