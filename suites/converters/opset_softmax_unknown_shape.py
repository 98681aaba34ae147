"""Converting Softmax from opset 12 to 13 fails where the shape of its input cannot be inferred."""

from opgold import Case, Known, Onnx, Suite, uniform

suite = Suite(
    issue="https://github.com/onnx/onnx/pull/4974",
    runtimes=["onnx.version_converter"],
    cases=[
        Case(
            "after-reshape",
            Onnx(
                """
                shaped = Reshape(x, shape)
                y = Softmax<axis=1>(shaped)
                """,
                opset=12,
                inputs={"shape": "int64[R]"},
                outputs={"y": "float[A,B,C]"},
            ),
            inputs={"x": uniform(shape=(12,)), "shape": [2, 2, 3]},
            options={"opset": 13},
            known=[
                Known(
                    "onnx.version_converter<1.14", outcome="refused", stage="convert", message="input shape is unknown"
                )
            ],
        ),
    ],
)
