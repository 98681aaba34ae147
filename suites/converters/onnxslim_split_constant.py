"""onnxslim folds one half of a constant's Split, and leaves a Split with too few outputs for the other.

No upstream report is known.
"""

from opgold import Case, Known, Onnx, Suite

suite = Suite(
    runtimes=["onnxslim"],
    cases=[
        Case(
            "half-is-an-output",
            Onnx("head, tail = Split<num_outputs=2>(pair)  y = Add(x, head)", opset=18, constants={"pair": [3.0, 5.0]}),
            inputs={"x": [1.0]},
            expected={"tail": [5.0], "y": [4.0]},
            known=[
                Known("onnxslim<0.1.53", outcome="refused", stage="run", message="does not match num_outputs"),
                Known(
                    "onnxslim>=0.1.53,<0.1.58",
                    outcome="refused",
                    stage="convert",
                    message="Contradicts existing dimension",
                ),
                Known("onnxslim>=0.1.58", outcome="refused", stage="run", message="does not match num_outputs"),
            ],
        ),
    ],
)
