"""torch.onnx exports a GRU that applies its reset gate before the linear layer, where PyTorch does so after.

onnxscript 0.7.0 to 0.7.2 were tried.
"""

from opgold import Case, Suite, Torch, uniform

from .onnxscript_releases import CLAIM, RUNTIMES, wrong_before


def recurrent():
    import torch

    return torch.nn.GRU(3, 4)


suite = Suite(
    issue="https://github.com/microsoft/onnxscript/pull/2853",
    runtimes=RUNTIMES,
    claim=CLAIM,
    cases=[Case("gru", Torch(recurrent), inputs={"input": uniform(shape=(3, 1, 3))}, known=wrong_before("0.7.1"))],
)
