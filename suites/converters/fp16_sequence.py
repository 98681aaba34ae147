"""Conversion to fp16 leaves the type of a sequence float32 although its items become float16.

No upstream report is known.
"""

from opgold import Case, Known, Onnx, Suite

suite = Suite(
    runtimes=["onnxconverter-common"],
    cases=[
        Case(
            "inner-sequence",
            Onnx("items = SequenceConstruct(a, b)  y = ConcatFromSequence<axis=0>(items)"),
            inputs={"a": [1.0], "b": [2.0]},
            expected={"y": [1.0, 2.0]},
            known=Known("onnxconverter-common>=1.12", outcome="refused", stage="load", message="seq(tensor(float16))"),
        ),
    ],
)
