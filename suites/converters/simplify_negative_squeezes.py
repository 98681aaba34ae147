"""onnxsim merges two Squeezes with negative axes into one that removes the wrong axes."""

from opgold import Case, Known, Onnx, Suite, uniform

NODES = """
    once = Squeeze(x, first)
    y = Squeeze(once, second)
"""


suite = Suite(
    issue="https://github.com/onnx/optimizer/issues/35",
    runtimes=["onnxsim"],
    cases=[
        Case(
            "negative",
            Onnx(NODES, constants={"first": [-1], "second": [-1]}),
            inputs={"x": uniform(shape=(1, 5, 1, 1))},
            known=[
                Known(
                    "onnxsim<0.4.36",
                    outcome="refused",
                    stage="convert",
                    message="Inferred shape and existing shape differ",
                ),
                Known("onnxsim>=0.4.36,<0.6.3", outcome="wrong", mismatch="shape"),
            ],
        ),
        Case(
            "positive", Onnx(NODES, constants={"first": [3], "second": [2]}), inputs={"x": uniform(shape=(1, 5, 1, 1))}
        ),
    ],
)
