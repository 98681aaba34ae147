"""onnxscript removes a Slice that reverses an axis, because the shape stays the same."""

from opgold import Case, Known, Onnx, Suite, uniform

suite = Suite(
    issue="https://github.com/microsoft/onnxscript/pull/2478",
    runtimes=["onnxscript"],
    cases=[
        Case(
            "flip",
            Onnx(
                "y = Slice(x, starts, ends, axes, steps)",
                opset=18,
                constants={"starts": [-1], "ends": [-100], "axes": [0], "steps": [-1]},
            ),
            inputs={"x": uniform(shape=(4, 2))},
            known=[Known("onnxscript>=0.3.2,<0.4", outcome="wrong", mismatch="values")],
        ),
    ],
)
