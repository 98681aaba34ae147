"""onnx.reference's CenterCropPad leaves an axis alone if the size asked for equals that axis's number."""

from opgold import Case, Known, Onnx, Suite

suite = Suite(
    issue="https://github.com/onnx/onnx/pull/7522",
    runtimes=["onnx.reference"],
    cases=[
        Case(
            "axis-1-to-size-1",
            Onnx("y = CenterCropPad(x, shape)", opset=18, constants={"shape": [1, 1]}),
            inputs={"x": [[1.0, 2.0, 3.0]]},
            expected={"y": [[2.0]]},
            known=[Known("onnx.reference<1.21", outcome="wrong", mismatch="shape")],
        ),
    ],
)
