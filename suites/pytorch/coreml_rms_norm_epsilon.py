"""coremltools' RMSNorm scales its epsilon by the square of the largest input, and gives NaN for zeros.

coremltools 8.0 to 9.0 were tried.
"""

import numpy as np

from opgold import Case, Known, Suite, Torch


def normalisation():
    import torch

    return torch.nn.RMSNorm(64, eps=1e-3)


def case(name, row, mismatch):
    known = [
        Known("coremltools.torch>=9", outcome="wrong", mismatch=mismatch),
        Known("coremltools.torch<9", outcome="refused", stage="convert", message="Unsupported fx node rms_norm"),
    ]
    return Case(name, Torch(normalisation), inputs={"x": np.float32([row])}, known=known)


suite = Suite(
    issue="https://github.com/apple/coremltools/pull/2822",
    runtimes=["coremltools.torch"],
    cases=[case("spike", [50] + [1] * 63, "values"), case("zeros", [0] * 64, "nan")],
)
