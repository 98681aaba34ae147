"""coremltools cancels the transposes around a Pow, so a vector of exponents applies along the wrong axis."""

from opgold import Case, Known, Onnx, Releases, Requires, Suite, uniform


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


WRONG = Known("coreml:emulated>=8.2", outcome="wrong", mismatch="values")
# Before that, the fault of pow_vector_exponent.py hides this one.
CONVERTS = Requires("coremltools 8.2 or later", Releases.parse("coreml>=8.2").has)

suite = Suite(
    issue="https://github.com/apple/coremltools/pull/2784",
    runtimes=["coreml:emulated"],
    cases=[
        case("vector", [0.5, 3.0, 2.0], known=WRONG, requires=CONVERTS),
        case("scalar", 3.0),
    ],
)
