"""coremltools merges two reshapes although a 0 in the second copies a size from the first's result."""

from opgold import Case, Known, Mil, Suite, uniform


def case(name, first, **fields):
    text = f"""
        between = mb.reshape(x=x, shape=[6, 2, 2])
        y = mb.reshape(x=between, shape=[{first}, 4, -1])
    """
    return Case(
        name, Mil(text), inputs={"x": uniform(shape=(2, 4, 3))}, expected=lambda x: {"y": x.reshape(6, 4, 1)}, **fields
    )


suite = Suite(
    issue="https://github.com/apple/coremltools/pull/2790",
    runtimes=["coreml:emulated"],
    cases=[
        case("copied-size", 0, known=Known("coreml:emulated", outcome="wrong", mismatch="shape")),
        case("written-size", 6),
    ],
)
