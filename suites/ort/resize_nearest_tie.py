"""A nearest Resize with round_prefer_ceil rounds an exact tie down.

From 20 to 6, elements 1 and 4 fall on 4.5 and 14.5. The answer is worked out in whole numbers, so that no rounding
of a float can move a tie. Also reported as https://github.com/onnx/onnx/issues/7841.
"""

import numpy as np

from opgold import Case, Known, Onnx, Suite

suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/28291",
    runtimes=["onnxruntime"],
    cases=[
        Case(
            "twenty-to-six",
            Onnx(
                """
                y = Resize<
                    mode="nearest", coordinate_transformation_mode="half_pixel", nearest_mode="round_prefer_ceil"
                >(x, , , sizes)
                """,
                constants={"sizes": [1, 1, 1, 6]},
            ),
            inputs={"x": np.arange(20, dtype=np.float32).reshape(1, 1, 1, 20)},
            # floor((i + 1/2) * 20/6 - 1/2 + 1/2)
            expected=lambda x: {"y": x[..., [(2 * i + 1) * 20 // 12 for i in range(6)]]},
            known=[Known("onnxruntime>=1.15,<1.27", outcome="wrong", mismatch="values", also="unoptimised")],
        ),
    ],
)
