"""Folding a thresholded_relu overwrites its constant, so coremltools corrupts a layer that shares it."""

import numpy as np

from opgold import Case, Known, Mil, Suite, uniform

WEIGHT = np.float32([-2, 0.5, 3])


def case(name, operand, **fields):
    text = f"""
        weight = mb.const(val=values)
        scaled = mb.mul(x=x, y=weight)
        large = mb.thresholded_relu(x={operand}, alpha=1.0)
        y = mb.add(x=scaled, y=large)
    """
    return Case(
        name,
        Mil(text, constants={"values": WEIGHT, "copy": WEIGHT.copy()}),
        inputs={"x": uniform(1, 2, shape=(3,))},
        expected=lambda x: {"y": x * WEIGHT + WEIGHT * (WEIGHT > 1)},
        **fields,
    )


suite = Suite(
    issue="https://github.com/apple/coremltools/pull/2795",
    runtimes=["coreml:emulated"],
    cases=[
        case("shared", "weight", known=Known("coreml:emulated", outcome="wrong", mismatch="values")),
        case("separate", "copy"),
    ],
)
