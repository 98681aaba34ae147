"""Dynamic quantisation transposes the weight of a Gemm with transB but not its recorded shape, and fails."""

import onnx

from opgold import Case, Known, Onnx, Suite, uniform


def linear():
    """PyTorch's exporter records the shapes of weights too, which the text of Onnx(...) cannot."""
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["": 17]>
        linear (float[2,4] x) => (float[2,3] y) <float[3,4] w> { y = Gemm<transB=1>(x, w) }
    """)
    model.graph.initializer.append(onnx.numpy_helper.from_array(uniform(shape=(3, 4)).draw("w"), "w"))
    return model


suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/25890",
    runtimes=["onnxruntime.quantization:dynamic"],
    cases=[
        Case(
            "shape-recorded",
            Onnx.made_by(linear),
            inputs={"x": uniform(shape=(2, 4))},
            options={"weight_type": "QUInt8"},
            known=[
                Known(
                    "onnxruntime.quantization:dynamic>=1.17,<1.32",
                    outcome="refused",
                    stage="convert",
                    message="Inferred shape and existing shape differ",
                )
            ],
        ),
    ],
)
