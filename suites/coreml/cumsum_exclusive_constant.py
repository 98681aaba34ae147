"""coremltools throws when it folds an exclusive cumsum of a constant."""

import numpy as np

from opgold import Case, Known, Mil, Suite, uniform


def case(name, exclusive, sums, **fields):
    text = f"sums = mb.cumsum(x=[1.0, 2.0, 4.0], axis=0, exclusive={exclusive})\ny = mb.add(x=x, y=sums)"
    return Case(
        name,
        Mil(text),
        inputs={"x": uniform(1, 2, shape=(3,))},
        expected=lambda x: {"y": x + np.float32(sums)},
        **fields,
    )


THROWS = Known("coreml:emulated", outcome="refused", stage="convert", message="Cannot construct a dtype from an array")

suite = Suite(
    issue="https://github.com/apple/coremltools/pull/2760",
    runtimes=["coreml:emulated"],
    cases=[case("exclusive", True, [0, 1, 3], known=THROWS), case("inclusive", False, [1, 3, 7])],
)
