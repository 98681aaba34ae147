"""coremltools folds a scatter_along_axis of constants as an overwrite, whatever its mode."""

import numpy as np

from opgold import Case, Known, Mil, Suite, uniform

CONSTANTS = {"data": [1.0, 2.0, 3.0], "indices": np.int32([2, 0]), "updates": [10.0, 20.0]}


def case(mode, scattered, **fields):
    text = f"""
        scattered = mb.scatter_along_axis(data=data, indices=indices, updates=updates, axis=0, mode="{mode}")
        y = mb.mul(x=x, y=scattered)
    """
    return Case(
        mode,
        Mil(text, constants=CONSTANTS),
        inputs={"x": uniform(1, 2, shape=(3,))},
        expected=lambda x: {"y": x * np.float32(scattered)},
        **fields,
    )


suite = Suite(
    issue="https://github.com/apple/coremltools/pull/2802",
    runtimes=["coreml:emulated"],
    cases=[
        case("add", [21, 2, 13], known=Known("coreml:emulated", outcome="wrong", mismatch="values")),
        case("update", [20, 2, 10]),
    ],
)
