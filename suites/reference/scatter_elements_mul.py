"""onnx.reference's ScatterElements overwrites where it should multiply."""

from opgold import Case, Known, Onnx, Suite

suite = Suite(
    issue="https://github.com/onnx/onnx/pull/7842",
    runtimes=["onnx.reference"],
    cases=[
        Case(
            "mul",
            Onnx('y = ScatterElements<reduction="mul">(x, indices, updates)'),
            inputs={"x": [[2.0], [3.0]], "indices": [[1]], "updates": [[5.0]]},
            expected={"y": [[2.0], [15.0]]},
            known=[Known("onnx.reference<1.22", outcome="wrong", mismatch="values")],
        ),
    ],
)
