"""A small network, and a module with several inputs and outputs, through each converter from PyTorch."""

from opgold import Case, Suite, Torch, uniform


def network():
    from torch import nn

    norm = nn.BatchNorm2d(8)
    for statistic in (norm.running_mean, norm.running_var):
        statistic.uniform_(0.5, 2)
    pooled = nn.MaxPool2d(2), nn.Flatten()
    return nn.Sequential(nn.Conv2d(3, 8, 3, padding=1), norm, nn.ReLU(), *pooled, nn.Linear(128, 10))


def many_ends():
    """Neither its inputs nor its outputs are in alphabetical order, and each pair has one shape."""
    import torch

    class ManyEnds(torch.nn.Module):
        def forward(self, right, left):
            return {"total": left + 2 * right, "difference": left - right}

    return ManyEnds()


suite = Suite(
    runtimes=["torch.onnx", "coremltools.torch", "litert-torch", "tico", "executorch:portable", "executorch:xnnpack"],
    cases=[
        Case("network", Torch(network), inputs={"image": uniform(shape=(1, 3, 8, 8))}),
        Case("many-ends", Torch(many_ends), inputs=dict.fromkeys(("left", "right"), uniform(shape=(2, 3)))),
    ],
)
