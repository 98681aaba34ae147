"""QLinearConv refuses weights whose channels have different zero points, which the specification allows.

Also reported as https://github.com/microsoft/onnxruntime/issues/8890.
"""

import numpy as np

from opgold import Case, Known, Onnx, Suite


def case(name, zero_points, **fields):
    model = Onnx(
        "y = QLinearConv(x, half, zero, w, w_scale, w_zero, y_scale, zero)",
        constants={
            "half": 0.5,
            "zero": np.uint8(0),
            "w": np.full((2, 1, 1, 1), 100, np.uint8),
            "w_scale": [0.25, 0.25],
            "w_zero": np.uint8(zero_points),
            "y_scale": 1.0,
        },
    )
    return Case(name, model, inputs={"x": np.uint8([[[[8, 16]]]])}, **fields)


suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/28447",
    runtimes=["onnxruntime"],
    cases=[
        case(
            "different",
            [5, 90],
            known=[
                Known(
                    "onnxruntime<1.27",
                    outcome="refused",
                    stage="run",
                    message="zero point of per-channel filter must be same",
                    also="unoptimised",
                )
            ],
        ),
        case("equal", [90, 90]),
    ],
)
