"""torch.onnx exports antialiased interpolation with other weights at the image's edges than PyTorch's."""

from opgold import Case, Suite, Torch, uniform

from .onnxscript_releases import CLAIM, RUNTIMES, wrong_before


def shrink(antialias):
    import torch

    class Shrink(torch.nn.Module):
        def forward(self, x):
            return torch.nn.functional.interpolate(x, size=(4, 5), mode="bilinear", antialias=antialias)

    return Shrink()


INPUTS = {"x": uniform(shape=(1, 1, 8, 10))}
KNOWN = wrong_before("0.7.1")  # 0.6.0 is the oldest that was tried

suite = Suite(
    issue="https://github.com/pytorch/pytorch/issues/183546",
    runtimes=RUNTIMES,
    claim=CLAIM,
    cases=[
        Case("antialiased", Torch(shrink, antialias=True), inputs=INPUTS, known=KNOWN),
        Case("plain", Torch(shrink, antialias=False), inputs=INPUTS),
    ],
)
