"""onnxslim breaks the graph when it merges two equal nodes of which one gives an output of the model."""

from opgold import Case, Known, Onnx, Suite, uniform

suite = Suite(
    issue="https://github.com/inisis/OnnxSlim/pull/308",
    runtimes=["onnxslim"],
    cases=[
        Case(
            "inner-node-first",
            Onnx("""
                inner = Concat<axis=0>(a, b)
                y = Concat<axis=0>(a, b)
                z = Sigmoid(inner)
                """),
            inputs=dict.fromkeys("ab", uniform(shape=(2,))),
            known=[
                Known("onnxslim<0.1.53", outcome="refused", stage="load", message="does not exist in the graph"),
                Known(
                    "onnxslim>=0.1.53,<0.1.58",
                    outcome="refused",
                    stage="convert",
                    message="is not an output of any node",
                ),
                Known(
                    "onnxslim>=0.1.58,<0.1.62", outcome="refused", stage="load", message="does not exist in the graph"
                ),
                Known("onnxslim>=0.1.62,<0.1.91", outcome="refused", stage="load", message="is not a graph input"),
            ],
        ),
    ],
)
