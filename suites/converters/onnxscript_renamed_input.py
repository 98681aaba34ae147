"""onnxscript renames an input that is also an output, so the caller's inputs no longer fit the model.

It came with https://github.com/onnx/ir-py/pull/269. No upstream report is known.
"""

from opgold import Case, Known, Onnx, Suite

suite = Suite(
    runtimes=["onnxscript"],
    cases=[
        Case(
            "passed-through",
            Onnx("y = Neg(x)", outputs={"y": "float[2]", "x": "float[2]"}),
            inputs={"x": [1.0, -2.0]},
            expected={"y": [-1.0, 2.0], "x": [1.0, -2.0]},
            contested="The pass is meant: its authors hold such a model to be invalid. onnx's checker accepts it.",
            known=[
                Known("onnxscript>=0.6", outcome="refused", stage="run", message=["x_orig", "Invalid input name: x"])
            ],
        ),
    ],
)
