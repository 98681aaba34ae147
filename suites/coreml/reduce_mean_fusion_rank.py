"""coremltools fuses a sum and a division into a mean, and drops the axes that the divisor broadcasts in."""

from opgold import Case, Known, Onnx, Suite, uniform


def case(name, count, **fields):
    model = Onnx(
        "total = ReduceSum<keepdims=0>(x, axes)  y = Div(total, count)", constants={"axes": [1], "count": count}
    )
    return Case(name, model, inputs={"x": uniform(shape=(2, 4))}, **fields)


suite = Suite(
    issue="https://github.com/apple/coremltools/pull/2792",
    runtimes=["coreml:emulated"],
    cases=[
        case("higher-rank", [[4.0]], known=Known("coreml:emulated", outcome="wrong", mismatch="shape")),
        case("same-rank", [4.0]),
    ],
)
