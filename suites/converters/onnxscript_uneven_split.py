"""onnxscript turns a SplitToSequence whose last piece is shorter into a Split of equal pieces."""

from opgold import Case, Known, Onnx, Suite, uniform

MODEL = Onnx(
    """
    pieces = SplitToSequence(x, size)
    head = SequenceAt(pieces, first)
    tail = SequenceAt(pieces, second)
    """,
    opset=18,
    constants={"size": 5, "first": 0, "second": 1},
)

suite = Suite(
    issue="https://github.com/microsoft/onnxscript/issues/2857",
    runtimes=["onnxscript"],
    cases=[
        Case(
            "eight-by-five",
            MODEL,
            inputs={"x": uniform(shape=(8, 2))},
            known=[Known("onnxscript<0.7.2", outcome="wrong", mismatch="shape")],
        ),
        Case("ten-by-five", MODEL, inputs={"x": uniform(shape=(10, 2))}),
    ],
)
