"""LiteRT's own kernels give float32's largest value, and not infinity, for a division by zero."""

from opgold import Case, Known, Onnx, Suite

CLAMPED = Known("litert:builtin", also="reference", outcome="wrong", mismatch="infinity")

suite = Suite(
    issue="https://github.com/tensorflow/tensorflow/issues/45312",
    runtimes=["litert", "litert:builtin"],
    cases=[Case("zero", Onnx("y = Div(a, b)"), inputs={"a": [1.0, -2.0, 3.0], "b": [0.0, 0.0, 4.0]}, known=CLAMPED)],
)
