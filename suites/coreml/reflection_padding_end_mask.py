"""coremltools' search for reflection padding throws on concatenated slices that have no end_mask."""

from opgold import Case, Known, Mil, Suite, uniform


def case(name, mask, **fields):
    text = f"""
        left = mb.slice_by_index(x=x, begin=[0, 0, 0, 1], end=[1, 1, 2, 2]{mask})
        right = mb.slice_by_index(x=x, begin=[0, 0, 0, -2], end=[1, 1, 2, -1]{mask})
        y = mb.concat(values=[left, x, right], axis=3)
    """
    return Case(
        name,
        Mil(text),
        inputs={"x": uniform(shape=(1, 1, 2, 4))},
        expected=lambda x: {"y": x[..., [1, 0, 1, 2, 3, 2]]},
        **fields,
    )


THROWS = Known("coreml:emulated<9", outcome="refused", stage="convert", message="end_mask")

suite = Suite(
    issue="https://github.com/apple/coremltools/pull/2489",
    runtimes=["coreml:emulated"],
    cases=[case("no-mask", "", known=THROWS), case("mask", ", end_mask=[True, True, True, False]")],
)
