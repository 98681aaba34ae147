"""SplitToSequence puts the first string in every item."""

from opgold import Case, Known, Onnx, Suite, TensorSequence

suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/19726",
    runtimes=["onnxruntime"],
    cases=[
        Case(
            "three-words",
            Onnx("y = SplitToSequence<axis=0, keepdims=0>(x)"),
            inputs={"x": ["red", "green", "blue"]},
            expected={"y": TensorSequence(["red", "green", "blue"])},
            known=[Known("onnxruntime>=1.17,<1.17.3", outcome="wrong", mismatch="values")],
        ),
    ],
)
