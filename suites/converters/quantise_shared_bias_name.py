"""Static quantisation copies a shared bias b under the name b0, even if another tensor has that name."""

from opgold import Case, Known, Onnx, Suite, uniform

UNSIGNED = {"weight_type": "QUInt8", "activation_type": "QUInt8"}  # x86 without VNNI saturates signed weights
# The bias is tiny, to keep out the fault of suites/ort/qdq_conv_bias_scale.py, which a shared one meets too.
CONSTANTS = {"w_first": uniform(shape=(2, 2, 2, 2)), "w_second": uniform(shape=(2, 2, 2, 2)), "b": [0.001, -0.001]}

suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/24705",
    runtimes=["onnxruntime.quantization:static"],
    cases=[
        Case(
            "name-taken",
            Onnx(
                """
                b0 = Conv(x, w_first, b)
                y = Conv(b0, w_second, b)
                """,
                constants=CONSTANTS,
            ),
            inputs={"x": uniform(shape=(1, 2, 4, 4))},
            options=UNSIGNED,
            known=[
                Known(
                    "onnxruntime.quantization>=1.20.1",
                    outcome="refused",
                    stage="load",
                    message="Input tensor must have at least",
                )
            ],
        ),
        Case(
            "name-free",
            Onnx(
                """
                inner = Conv(x, w_first, b)
                y = Conv(inner, w_second, b)
                """,
                constants=CONSTANTS,
            ),
            inputs={"x": uniform(shape=(1, 2, 4, 4))},
            options=UNSIGNED,
        ),
    ],
)
