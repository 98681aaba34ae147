"""onnx.reference's cubic Resize of uint8 wraps around where it overshoots at an edge."""

import numpy as np

from opgold import Case, Known, Onnx, Suite

suite = Suite(
    issue="https://github.com/onnx/onnx/pull/7105",
    runtimes=["onnx.reference"],
    cases=[
        # Halfway between two samples the weights are -3, 19, 19 and -3, over 32.
        Case(
            "black-to-white",
            Onnx(
                'y = Resize<mode="cubic", coordinate_transformation_mode="asymmetric">(x, , scales)',
                opset=19,
                constants={"scales": [2.0]},
            ),
            inputs={"x": np.uint8([0, 0, 240, 240])},
            expected={"y": np.uint8([0, 0, 0, 120, 240, 255, 240, 240])},
            known=[Known("onnx.reference<1.19", outcome="wrong", mismatch="values")],
        ),
    ],
)
