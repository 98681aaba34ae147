"""Static quantisation makes a cycle of an input that is also an output, and then fails to sort the graph.

No upstream report is known.
"""

from opgold import Case, Known, Onnx, Suite, uniform

suite = Suite(
    runtimes=["onnxruntime.quantization:static"],
    cases=[
        Case(
            "passed-through",
            Onnx(
                "y = MatMul(x, w)",
                constants={"w": uniform(shape=(4, 3))},
                outputs={"y": "float[2,3]", "x": "float[2,4]"},
            ),
            inputs={"x": uniform(shape=(2, 4))},
            known=Known(
                "onnxruntime.quantization:static", outcome="refused", stage="convert", message="Graph is not a DAG"
            ),
        ),
    ],
)
