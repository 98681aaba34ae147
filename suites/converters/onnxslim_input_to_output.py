"""onnxslim removes a node that does nothing between an input and an output, and the output with it."""

from opgold import Case, Known, Onnx, Suite, uniform

suite = Suite(
    issue="https://github.com/inisis/OnnxSlim/pull/314",
    runtimes=["onnxslim"],
    cases=[
        Case(
            "identity",
            Onnx("""
                y = Identity(x)
                z = Relu(x)
                """),
            inputs={"x": uniform(shape=(3,))},
            known=[
                Known("onnxslim<0.1.32", outcome="refused", stage="convert", message="IndexError"),
                Known(
                    "onnxslim>=0.1.48,<0.1.53", outcome="refused", stage="load", message="does not exist in the graph"
                ),
                Known(
                    "onnxslim>=0.1.53,<0.1.58",
                    outcome="refused",
                    stage="convert",
                    message="is not an output of any node",
                ),
                Known(
                    "onnxslim>=0.1.58,<0.1.93", outcome="refused", stage="load", message="does not exist in the graph"
                ),
            ],
        ),
    ],
)
