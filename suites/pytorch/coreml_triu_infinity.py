"""coremltools converts torch.triu to a subtraction, so a causal mask of -inf gets NaN in place of 0.

coremltools 8.0 to 9.0 were tried.
"""

import numpy as np

from opgold import Case, Known, Suite, Torch


def upper():
    import torch

    class Upper(torch.nn.Module):
        def forward(self, x):
            return torch.triu(x, diagonal=1)

    return Upper()


def case(name, value, **fields):
    return Case(name, Torch(upper), inputs={"x": np.full((3, 3), value, np.float32)}, **fields)


suite = Suite(
    issue="https://github.com/apple/coremltools/pull/2771",
    runtimes=["coremltools.torch"],
    cases=[
        case("infinite", -np.inf, known=Known("coremltools.torch", outcome="wrong", mismatch="nan")),
        case("finite", -100),
    ],
)
