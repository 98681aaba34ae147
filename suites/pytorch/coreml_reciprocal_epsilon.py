"""coremltools converts torch.reciprocal to 1 / (x + 0.0001), which is far off for small x.

coremltools 8.0 to 9.0 were tried.
"""

from opgold import Case, Known, Suite, Torch


def reciprocal():
    import torch

    class Reciprocal(torch.nn.Module):
        def forward(self, x):
            return torch.reciprocal(x)

    return Reciprocal()


suite = Suite(
    issue="https://github.com/apple/coremltools/pull/2773",
    runtimes=["coremltools.torch"],
    cases=[
        Case(
            "small",
            Torch(reciprocal),
            inputs={"x": [0.0001, 0.002, -0.01]},
            known=Known("coremltools.torch", outcome="wrong", mismatch="values"),
        ),
        Case("large", Torch(reciprocal), inputs={"x": [1000.0, -5000.0]}),
    ],
)
