"""Constant folding throws on a constant of strings, so the model does not load."""

from opgold import Case, Known, Onnx, Suite

suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/17392",
    runtimes=["onnxruntime"],
    cases=[
        Case(
            "identity",
            Onnx(
                """
                labels = Constant<value_strings=["cat", "dog"]>()
                y = Identity(labels)
                """,
            ),
            inputs={},
            known=[
                Known("onnxruntime<1.17", outcome="refused", stage="load", message="can not use pre-allocated buffer")
            ],
        ),
    ],
)
