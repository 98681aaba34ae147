"""On ARM64, Sigmoid of -18 comes out just below zero, so a Sqrt after it gives NaN."""

from opgold import Case, Known, Onnx, Suite

suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/22557",
    runtimes=["onnxruntime"],
    cases=[
        Case(
            "root-of-the-tail",
            Onnx("probability = Sigmoid(x)  y = Sqrt(probability)"),
            inputs={"x": [-18.0, 0.0]},
            known=[Known("onnxruntime<1.23", outcome="wrong", mismatch="nan", arch="arm64", also="unoptimised")],
        ),
    ],
)
