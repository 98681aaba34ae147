"""onnxslim fails on a ReduceSum over all axes that is followed by an Unsqueeze."""

from opgold import Case, Known, Onnx, Suite, uniform

suite = Suite(
    issue="https://github.com/inisis/OnnxSlim/pull/311",
    runtimes=["onnxslim"],
    cases=[
        Case(
            "no-axes",
            Onnx(
                """
                total = ReduceSum<keepdims=0>(x)
                y = Unsqueeze(total, axes)
                """,
                constants={"axes": [0]},
            ),
            inputs={"x": uniform(shape=(2, 3))},
            known=[Known("onnxslim>=0.1.60,<0.1.92", outcome="refused", stage="convert", message="IndexError")],
        ),
    ],
)
