"""coremltools' RMSNorm scales its epsilon by the square of the largest input, and gives NaN for zeros."""

import numpy as np

from opgold import Case, Known, Releases, Requires, Suite, Torch

HAS_RMS_NORM = Requires("coremltools 9 or later", Releases.parse("coremltools.torch>=9").has)


def normalisation():
    import torch

    return torch.nn.RMSNorm(64, eps=1e-3)


def case(name, row, mismatch):
    known = Known("coremltools.torch>=9", outcome="wrong", mismatch=mismatch)
    return Case(name, Torch(normalisation), inputs={"x": np.float32([row])}, known=known, requires=HAS_RMS_NORM)


suite = Suite(
    issue="https://github.com/apple/coremltools/pull/2822",
    runtimes=["coremltools.torch"],
    cases=[case("spike", [50] + [1] * 63, "values"), case("zeros", [0] * 64, "nan")],
)
