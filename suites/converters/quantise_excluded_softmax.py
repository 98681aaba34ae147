"""Static quantisation fails on a Softmax that is not among the operators to quantise."""

from opgold import Case, Known, Onnx, Suite, uniform

UNSIGNED = {"weight_type": "QUInt8", "activation_type": "QUInt8"}  # x86 without VNNI saturates signed weights


suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/pull/22676",
    runtimes=["onnxruntime.quantization:static"],
    cases=[
        Case(
            "matmul-only",
            Onnx(
                """
                logits = MatMul(x, w)
                y = Softmax(logits)
                """,
                constants={"w": uniform(shape=(4, 3))},
            ),
            inputs={"x": uniform(shape=(2, 4))},
            options={"op_types_to_quantize": ["MatMul"], **UNSIGNED},
            known=[
                Known(
                    "onnxruntime.quantization>=1.18,<1.20.1",
                    outcome="refused",
                    stage="convert",
                    message="Only an existing tensor can be modified",
                )
            ],
        ),
    ],
)
