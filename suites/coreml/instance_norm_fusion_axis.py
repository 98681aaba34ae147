"""coremltools fuses a normalisation into instance_norm even when its scale runs along the rows."""

import numpy as np

from opgold import Case, Known, Mil, Suite, uniform

TEXT = """
    mean = mb.reduce_mean(x=x, axes=[-2, -1], keep_dims=True)
    centred = mb.sub(x=x, y=mean)
    squares = mb.square(x=centred)
    variance = mb.reduce_mean(x=squares, axes=[-2, -1], keep_dims=True)
    padded = mb.add(x=variance, y=0.001)
    inverse = mb.rsqrt(x=padded)
    factor = mb.mul(x=inverse, y=gamma)
    scaled = mb.mul(x=x, y=factor)
    offset = mb.mul(x=mean, y=factor)
    shift = mb.sub(x=beta, y=offset)
    y = mb.add(x=scaled, y=shift)
"""


def case(name, shape, **fields):
    gamma, beta = np.float32([[1, 2], [5, 7]]).reshape(2, *shape)

    def expected(x):
        return {"y": (x - x.mean((2, 3), keepdims=True)) / np.sqrt(x.var((2, 3), keepdims=True) + 0.001) * gamma + beta}

    # With as many rows as channels the fused program is valid, and so is silently wrong.
    inputs = {"x": uniform(shape=(1, 2, 2, 3))}
    return Case(name, Mil(TEXT, constants={"gamma": gamma, "beta": beta}), inputs=inputs, expected=expected, **fields)


suite = Suite(
    issue="https://github.com/apple/coremltools/pull/2807",
    runtimes=["coreml:emulated"],
    cases=[
        case("by-row", (1, 1, 2, 1), known=Known("coreml:emulated", outcome="wrong", mismatch="values")),
        case("by-channel", (1, 2, 1, 1)),
    ],
)
