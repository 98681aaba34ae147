"""coremltools cancels the transposes around a Pow, so a vector of exponents applies along the wrong axis."""

from opgold import Case, Known, Onnx, Suite, uniform


def case(name, exponent, **fields):
    model = Onnx(
        """
        turned = Transpose<perm=[1, 0]>(x)
        raised = Pow(turned, exponent)
        y = Transpose<perm=[1, 0]>(raised)
        """,
        constants={"exponent": exponent},
    )
    return Case(name, model, inputs={"x": uniform(1, 3, shape=(3, 3))}, **fields)


KNOWN = [
    Known("coreml:emulated>=8.2", outcome="wrong", mismatch="values"),
    # The fault of pow_vector_exponent.py hides this one.
    Known("coreml:emulated<8.2", outcome="refused", stage="convert", message="truth value of an array"),
]

suite = Suite(
    issue="https://github.com/apple/coremltools/pull/2784",
    runtimes=["coreml:emulated"],
    cases=[
        case("vector", [0.5, 3.0, 2.0], known=KNOWN),
        case("scalar", 3.0),
    ],
)
