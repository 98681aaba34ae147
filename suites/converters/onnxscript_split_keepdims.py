"""onnxscript squeezes the pieces of a SplitToSequence with keepdims=0, although a given `split` overrides keepdims.

No upstream report is known.
"""

from opgold import Case, Known, Onnx, Suite


def case(keepdims, **fields):
    text = f"pieces = SplitToSequence<keepdims={keepdims}>(x, sizes)  y = SequenceAt(pieces, at)"
    model = Onnx(text, opset=18, constants={"sizes": [1, 2], "at": 1})
    return Case(f"keepdims-{keepdims}", model, inputs={"x": [1.0, 2.0, 3.0]}, expected={"y": [2.0, 3.0]}, **fields)


suite = Suite(
    runtimes=["onnxscript"],
    cases=[
        case(0, known=[Known("onnxscript", outcome="refused", stage="load", message="must be 1 instead of 2")]),
        case(1),
    ],
)
