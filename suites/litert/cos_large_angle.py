"""XNNPACK's cosine of a large angle lies far outside -1 to 1."""

from opgold import Case, Known, Onnx, Suite

MODEL = Onnx("y = Cos(x)")

suite = Suite(
    issue="https://github.com/google-ai-edge/LiteRT/issues/9020",
    runtimes=["litert", "litert:builtin"],
    cases=[
        Case(
            "large",
            MODEL,
            inputs={"x": [1e10, -3e10]},
            known=Known("litert>=1.3", also="xnnpack", outcome="wrong", mismatch="values"),
        ),
        Case("small", MODEL, inputs={"x": [1.0, -3.0]}),
    ],
)
