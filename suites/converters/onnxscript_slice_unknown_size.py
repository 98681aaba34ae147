"""onnxscript removes a Slice along an axis of unknown size, taking two unknown sizes to be equal."""

from opgold import Case, Known, Onnx, Suite, uniform

suite = Suite(
    issue="https://github.com/microsoft/onnxscript/pull/2583",
    runtimes=["onnxscript"],
    cases=[
        Case(
            "unnamed-size",
            Onnx(
                "y = Slice(x, starts, ends, axes, steps)",
                opset=18,
                constants={"starts": [1], "ends": [3], "axes": [0], "steps": [1]},
                inputs={"x": "float[?,2]"},
                outputs={"y": "float[?,2]"},
            ),
            inputs={"x": uniform(shape=(4, 2))},
            known=[Known("onnxscript>=0.3.2,<0.5.3", outcome="wrong", mismatch="shape")],
        ),
    ],
)
