"""torch.onnx exports PixelUnshuffle as SpaceToDepth, which puts the channels in another order.

onnxscript 0.7.0 to 0.7.2 were tried.
"""

from opgold import Case, Suite, Torch, uniform

from .onnxscript_releases import CLAIM, RUNTIMES, wrong_before


def unshuffle():
    import torch

    return torch.nn.PixelUnshuffle(2)


def case(name, channels, **fields):
    return Case(name, Torch(unshuffle), inputs={"input": uniform(shape=(1, channels, 2, 4))}, **fields)


suite = Suite(
    issue="https://github.com/microsoft/onnxscript/pull/2892",
    runtimes=RUNTIMES,
    claim=CLAIM,
    cases=[case("two-channels", 2, known=wrong_before("0.7.1")), case("one-channel", 1)],
)
