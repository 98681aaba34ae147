"""onnx.reference's TopK puts the higher index first among equal values."""

from opgold import Case, Known, Onnx, Suite

suite = Suite(
    issue="https://github.com/onnx/onnx/pull/6593",
    runtimes=["onnx.reference"],
    cases=[
        Case(
            "equal-values",
            Onnx("values, indices = TopK(x, k)", constants={"k": [2]}),
            inputs={"x": [7, 1, 7]},
            expected={"values": [7, 7], "indices": [0, 2]},
            known=[Known("onnx.reference<1.18", outcome="wrong", mismatch="values")],
        ),
    ],
)
