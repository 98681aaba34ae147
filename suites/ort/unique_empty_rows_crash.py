"""Unique along an axis aborts the process if a later axis is empty.

No upstream report is known.
"""

import numpy as np

from opgold import Case, Known, Onnx, Suite


def case(name, axis, shape, **fields):
    """Two empty slices are equal, so one is left."""
    x = np.zeros(shape, "float32")
    return Case(name, Onnx(f"y = Unique<axis={axis}>(x)"), inputs={"x": x}, expected={"y": x.take([0], axis)}, **fields)


suite = Suite(
    runtimes=["onnxruntime"],
    cases=[
        case(
            "empty-rows",
            0,
            (2, 0),
            known=Known("onnxruntime>=1.15", outcome="crash", stage="run", signal="SIGABRT", also="unoptimised"),
        ),
        case("empty-columns", 1, (0, 2)),
    ],
)
