"""With noop_with_empty_axes, onnx.reference's ReduceL1 returns its input without taking absolute values."""

from opgold import Case, Known, Onnx, Suite

suite = Suite(
    issue="https://github.com/onnx/onnx/pull/7394",
    runtimes=["onnx.reference"],
    cases=[
        Case(
            "l1",
            Onnx("y = ReduceL1<noop_with_empty_axes=1>(x)", opset=18),
            inputs={"x": [-2.0, 3.0]},
            expected={"y": [2.0, 3.0]},
            known=[Known("onnx.reference<1.20", outcome="wrong", mismatch="values")],
        ),
    ],
)
