"""coremltools folds a constant's clamped_relu to twice the limit when that limit is negative."""

import numpy as np

from opgold import Case, Known, Mil, Suite, uniform

VALUES = np.float32([-8, -1, 4])


def case(name, limit, **fields):
    text = f"clamped = mb.clamped_relu(x=values, alpha=0.25, beta={limit})\ny = mb.mul(x=x, y=clamped)"
    return Case(
        name,
        Mil(text, constants={"values": VALUES}),
        inputs={"x": uniform(1, 2, shape=(3,))},
        expected=lambda x: {"y": x * np.minimum(np.where(VALUES < 0, VALUES / 4, VALUES), limit)},
        **fields,
    )


suite = Suite(
    issue="https://github.com/apple/coremltools/pull/2797",
    runtimes=["coreml:emulated"],
    cases=[
        case("negative", -1.5, known=Known("coreml:emulated", outcome="wrong", mismatch="values")),
        case("positive", 1.5),
    ],
)
