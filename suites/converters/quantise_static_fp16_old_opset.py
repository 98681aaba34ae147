"""Static quantisation of a float16 model before opset 19 writes QuantizeLinear nodes that this opset does not allow.

Before 1.17 it left float16 alone. No upstream report is known.
"""

from opgold import Case, Known, Onnx, Suite, uniform

suite = Suite(
    runtimes=["onnxruntime.quantization:static"],
    cases=[
        Case(
            "opset-18",
            Onnx("y = MatMul(x, w)", opset=18, constants={"w": uniform(shape=(4, 3), dtype="float16")}),
            inputs={"x": uniform(shape=(2, 4), dtype="float16")},
            known=Known(
                "onnxruntime.quantization:static>=1.17",
                outcome="refused",
                stage="load",
                message="Type 'tensor(float16)' of input parameter",
            ),
        ),
    ],
)
