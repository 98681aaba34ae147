"""coremltools rewrites a slice's negative start in place, so another slice that shares it starts elsewhere."""

from opgold import Case, Known, Mil, Suite, uniform


def case(name, begin, **fields):
    text = f"""
        last = mb.const(val=[-1])
        a = mb.slice_by_index(x=short, begin=last, end=[3])
        b = mb.slice_by_index(x=long, begin={begin}, end=[5])
    """
    return Case(
        name,
        Mil(text),
        inputs={"short": uniform(shape=(3,)), "long": uniform(shape=(5,))},
        expected=lambda short, long: {"a": short[-1:], "b": long[-1:]},
        **fields,
    )


suite = Suite(
    issue="https://github.com/apple/coremltools/pull/2775",
    runtimes=["coreml:emulated"],
    cases=[
        case("shared", "last", known=Known("coreml:emulated", outcome="wrong", mismatch="shape")),
        case("separate", "[-1]"),
    ],
)
