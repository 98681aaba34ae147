"""onnxscript folds an output of the model to a constant, then removes it once its last reader is folded too."""

from opgold import Case, Known, Onnx, Suite, uniform

suite = Suite(
    issue="https://github.com/microsoft/onnxscript/issues/2728",
    runtimes=["onnxscript"],
    cases=[
        Case(
            "constant-output",
            Onnx(
                """
                gain = Constant<value_float=2.0>()
                z = Neg(gain)
                back = Neg(z)
                y = Mul(x, back)
                """,
                opset=18,
                outputs={"y": "float[2]", "z": "float"},
            ),
            inputs={"x": uniform(shape=(2,))},
            known=[
                Known(
                    "onnxscript>=0.5.6,<0.5.7", outcome="refused", stage="load", message="does not exist in the graph"
                )
            ],
        ),
    ],
)
