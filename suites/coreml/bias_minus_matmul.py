"""coremltools fuses bias - x @ w into a linear layer that computes x @ w - bias."""

from opgold import Case, Known, Onnx, Suite, uniform


def case(name, operands, **fields):
    constants = {"w": uniform(shape=(3, 4)), "bias": uniform(shape=(4,))}
    model = Onnx(f"product = MatMul(x, w)  y = Sub({operands})", constants=constants)
    return Case(name, model, inputs={"x": uniform(shape=(2, 3))}, **fields)


suite = Suite(
    issue="https://github.com/apple/coremltools/pull/2801",
    runtimes=["coreml:emulated"],
    cases=[
        case("bias-first", "bias, product", known=Known("coreml:emulated", outcome="wrong", mismatch="values")),
        case("bias-second", "product, bias"),
    ],
)
