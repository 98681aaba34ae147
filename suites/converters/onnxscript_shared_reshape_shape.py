"""onnxscript loses a shape with -1 that is shared by two pairs of Reshapes, when it merges each pair."""

from opgold import Case, Known, Onnx, Suite, uniform

suite = Suite(
    issue="https://github.com/microsoft/onnxscript/pull/2947",
    runtimes=["onnxscript"],
    cases=[
        Case(
            "two-sizes",
            Onnx(
                """
                flat_a = Reshape(a, flat)
                y = Reshape(flat_a, two_rows)
                flat_b = Reshape(b, flat)
                z = Reshape(flat_b, two_rows)
                """,
                opset=18,
                constants={"flat": [-1], "two_rows": [2, -1]},
            ),
            inputs={"a": uniform(shape=(3, 2)), "b": uniform(shape=(3, 4))},
            known=[
                Known("onnxscript>=0.5,<0.6", outcome="refused", stage="run", message="cannot be reshaped"),
                Known("onnxscript>=0.6,<0.7.2", outcome="refused", stage="load", message="is not a graph input"),
            ],
        ),
    ],
)
