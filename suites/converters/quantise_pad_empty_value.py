"""Static quantisation to QOperator takes the empty name of a Pad's value for a tensor."""

from opgold import Case, Known, Onnx, Suite, uniform

suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/pull/17807",
    runtimes=["onnxruntime.quantization:static"],
    cases=[
        Case(
            "empty-name",
            Onnx(
                """
                sum = Conv(x, w)
                y = Pad(sum, pads, "")
                """,
                constants={"w": uniform(shape=(2, 2, 2, 2)), "pads": [0, 0, 1, 1, 0, 0, 1, 1]},
            ),
            inputs={"x": uniform(shape=(1, 2, 4, 4))},
            options={"quant_format": "QOperator", "weight_type": "QUInt8", "activation_type": "QUInt8"},
            known=[
                Known("onnxruntime.quantization<1.17", outcome="refused", stage="load", message="has an empty string")
            ],
        ),
    ],
)
