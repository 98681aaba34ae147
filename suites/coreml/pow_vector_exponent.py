"""coremltools cannot convert a Pow with several constant exponents, because its pass for sqrt(x ** 2) throws."""

from opgold import Case, Known, Onnx, Suite, uniform


def case(name, exponent, **fields):
    model = Onnx("y = Pow(x, exponent)", constants={"exponent": exponent})
    return Case(name, model, inputs={"x": uniform(1, 2, shape=(2,))}, **fields)


THROWS = Known("coreml:emulated<8.2", outcome="refused", stage="convert", message="truth value of an array")

suite = Suite(
    issue="https://github.com/apple/coremltools/pull/2395",
    runtimes=["coreml:emulated"],
    cases=[case("vector", [2.0, 3.0], known=THROWS), case("scalar", 3.0)],
)
