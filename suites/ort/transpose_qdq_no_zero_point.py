"""Moving a Transpose past an int8 DequantizeLinear with no zero point adds a QuantizeLinear of the wrong type.

Also reported as https://github.com/microsoft/onnxruntime/issues/28716.
"""

import numpy as np

from opgold import Case, Known, Onnx, Suite

suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/pull/29192",
    runtimes=["onnxruntime"],
    cases=[
        Case(
            "per-channel-int8",
            Onnx(
                """
                real = DequantizeLinear(x, scales)
                y = Transpose<perm=[1, 0]>(real)
                """,
                constants={"scales": [0.5, 0.25, 2.0]},
            ),
            inputs={"x": np.int8([[1, 2, 3], [4, 5, 6]])},
            known=[
                Known(
                    "onnxruntime>=1.17,<1.28",
                    outcome="refused",
                    stage="load",
                    message="does not match expected type (tensor(uint8))",
                )
            ],
        ),
    ],
)
