"""torch.onnx exports a bilinear resize to one pixel so that it takes the image's corner and not its centre.

onnxscript 0.7.0 to 0.7.2 were tried.
"""

from opgold import Case, Suite, Torch, uniform

from .onnxscript_releases import CLAIM, RUNTIMES, wrong_before


def shrink(size):
    import torch

    class Shrink(torch.nn.Module):
        def forward(self, x):
            return torch.nn.functional.interpolate(x, size=size, mode="bilinear")

    return Shrink()


INPUTS = {"x": uniform(shape=(1, 1, 4, 6))}

suite = Suite(
    issue="https://github.com/microsoft/onnxscript/pull/2918",
    runtimes=RUNTIMES,
    claim=CLAIM,
    cases=[
        Case("one-pixel", Torch(shrink, size=1), inputs=INPUTS, known=wrong_before("0.7.1")),
        Case("two-pixels", Torch(shrink, size=2), inputs=INPUTS),
    ],
)
