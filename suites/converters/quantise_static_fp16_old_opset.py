"""Static quantisation of a float16 model before opset 19 writes QuantizeLinear nodes that this opset does not allow.

No upstream report is known.
"""

from opgold import Case, Known, Onnx, Suite, uniform


def case(opset, **fields):
    model = Onnx("y = MatMul(x, w)", opset=opset, constants={"w": uniform(shape=(4, 3), dtype="float16")})
    return Case(f"opset-{opset}", model, inputs={"x": uniform(shape=(2, 4), dtype="float16")}, **fields)


suite = Suite(
    runtimes=["onnxruntime.quantization:static"],
    cases=[
        case(
            18,
            known=Known(
                "onnxruntime.quantization:static",
                outcome="refused",
                stage="load",
                message="Type 'tensor(float16)' of input parameter",
            ),
        ),
        case(19),
    ],
)
