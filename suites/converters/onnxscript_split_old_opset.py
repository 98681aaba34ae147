"""onnxscript rewrites SplitToSequence to a Split of opset 18 whatever the model's opset, so the result does not load.

No upstream report is known.
"""

from opgold import Case, Known, Onnx, Suite


def case(opset, **fields):
    model = Onnx(
        "pieces = SplitToSequence(x, size)  y = SequenceAt(pieces, at)", opset=opset, constants={"size": 2, "at": 1}
    )
    return Case(f"opset-{opset}", model, inputs={"x": [1.0, 2.0, 3.0, 4.0]}, expected={"y": [3.0, 4.0]}, **fields)


suite = Suite(
    runtimes=["onnxscript"],
    cases=[
        case(17, known=[Known("onnxscript", outcome="refused", stage="load", message="attribute: num_outputs")]),
        case(18),
    ],
)
