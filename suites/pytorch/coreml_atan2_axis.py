"""coremltools converts torch.atan2 so that it gives 0, and not pi, on the negative x axis.

coremltools 8.0 to 9.0 were tried.
"""

from opgold import Case, Known, Suite, Torch


def angle():
    import torch

    class Angle(torch.nn.Module):
        def forward(self, y, x):
            return torch.atan2(y, x)

    return Angle()


suite = Suite(
    issue="https://github.com/apple/coremltools/pull/2769",
    runtimes=["coremltools.torch"],
    cases=[
        Case(
            "on-the-axis",
            Torch(angle),
            inputs={"y": [0.0, 0.0], "x": [-2.0, 2.0]},
            known=Known("coremltools.torch", outcome="wrong", mismatch="values"),
        ),
        Case("off-the-axis", Torch(angle), inputs={"y": [0.5, -0.5], "x": [-2.0, -2.0]}),
    ],
)
