"""XNNPACK gets a Conv with SAME padding wrong when its stride is so large that no padding is needed."""

from opgold import Case, Known, Onnx, Suite, uniform


def strided(name, padding, known=()):
    return Case(
        name,
        Onnx(f'y = Conv<auto_pad="{padding}", strides=[10, 10]>(x, w)', constants={"w": uniform(shape=(16, 7, 3, 3))}),
        inputs={"x": uniform(shape=(1, 7, 17, 18))},
        known=known,
    )


suite = Suite(
    issue="https://github.com/google-ai-edge/LiteRT/issues/4847",
    runtimes=["litert"],
    cases=[
        strided("same", "SAME_UPPER", Known("litert<2.2", also="xnnpack", outcome="wrong", mismatch="values")),
        strided("valid", "VALID"),
    ],
)
