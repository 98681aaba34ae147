"""An output that is also an input points into the caller's array, and is overwritten once that is freed."""

from opgold import Case, Known, Onnx, Suite, uniform

suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/21922",
    runtimes=["onnxruntime"],
    cases=[
        Case(
            "passed-through",
            Onnx("y = Neg(x)", outputs={"x": "float[256]", "y": "float[256]"}),
            inputs={"x": uniform(shape=(256,))},
            known=[Known("onnxruntime>=1.19,<1.26", outcome="wrong", mismatch="values", also="unoptimised")],
        ),
    ],
)
