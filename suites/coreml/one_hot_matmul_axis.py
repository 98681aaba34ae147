"""coremltools turns one_hot and matmul into a gather even when the product is not over the one-hot axis."""

import numpy as np

from opgold import Case, Known, Mil, Suite

TABLE = np.arange(9, dtype=np.float32).reshape(3, 3)


def case(name, axis, **fields):
    text = f"""
        hot = mb.one_hot(indices=x, one_hot_vector_size=3, axis={axis}, on_value=1.0, off_value=0.0)
        y = mb.matmul(x=hot, y=table)
    """

    def expected(x):
        return {"y": np.moveaxis(np.eye(3, dtype=np.float32)[x], -1, axis) @ TABLE}

    return Case(
        name, Mil(text, constants={"table": TABLE}), inputs={"x": np.int32([2, 0, 0])}, expected=expected, **fields
    )


WRONG = Known("coreml:emulated", outcome="wrong", mismatch="values")

suite = Suite(
    issue="https://github.com/apple/coremltools/pull/2789",
    runtimes=["coreml:emulated"],
    cases=[
        case("first-axis", 0, known=WRONG),
        case("last-axis", -1),
        case("no-passes", 0, options={"pass_pipeline": []}),
    ],
)
