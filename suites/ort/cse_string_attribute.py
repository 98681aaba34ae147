"""Common subexpression elimination throws on an attribute that is a tensor of one string, as LabelEncoder's can be.

Fixed by https://github.com/microsoft/onnxruntime/pull/28494.
"""

import numpy as np

from opgold import Case, Known, Onnx, Suite

suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/28413",
    runtimes=["onnxruntime"],
    cases=[
        Case(
            "default-label",
            Onnx(
                """
                y = ai.onnx.ml.LabelEncoder<
                    keys_int64s=[1, 2], values_strings=["one", "two"], default_tensor=string[1] {"many"}
                >(x)
                """,
                domains={"ai.onnx.ml": 4},
            ),
            inputs={"x": [2, 5, 1]},
            expected={"y": np.array(["two", "many", "one"], object)},
            known=[
                Known(
                    "onnxruntime>=1.25,<1.27", outcome="refused", stage="load", message="Unexpected tensor string type"
                )
            ],
        ),
    ],
)
