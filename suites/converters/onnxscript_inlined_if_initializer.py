"""onnxscript drops the initializers of an If's branch when it inlines that branch."""

from opgold import Case, Known, Onnx, Suite, uniform

suite = Suite(
    issue="https://github.com/microsoft/onnxscript/pull/2825",
    runtimes=["onnxscript"],
    cases=[
        Case(
            "constant-condition",
            Onnx(
                """
                y = If(always) <
                    then_branch = scaled () => (float[2] a) <float[2] gain = {2, 3}> { a = Mul(x, gain) },
                    else_branch = negated () => (float[2] b) { b = Neg(x) }
                >
                """,
                opset=18,
                constants={"always": True},
            ),
            inputs={"x": uniform(shape=(2,))},
            known=[
                Known("onnxscript<0.2.5", outcome="refused", stage="convert", message="Undefined variable gain"),
                Known(
                    "onnxscript>=0.2.5,<0.7.2", outcome="refused", stage="load", message="'gain' is not a graph input"
                ),
            ],
        ),
    ],
)
