"""coremltools removes a float's floor division by one as a no-op, so nothing is rounded down."""

from opgold import Case, Known, Mil, Suite


def case(name, divisor, **fields):
    model = Mil(f"whole = mb.floor_div(x=x, y={divisor})\ny = mb.add(x=whole, y=1.0)")
    return Case(name, model, inputs={"x": [1.5, -0.25, 7.75]}, expected=lambda x: {"y": x // divisor + 1}, **fields)


suite = Suite(
    issue="https://github.com/apple/coremltools/pull/2762",
    runtimes=["coreml:emulated"],
    cases=[
        case("by-one", 1.0, known=Known("coreml:emulated", outcome="wrong", mismatch="values")),
        case("by-two", 2.0),
    ],
)
