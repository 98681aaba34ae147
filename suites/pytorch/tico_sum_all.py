"""tico converts a sum over all axes into one over none, unless the axes are written out."""

from opgold import Case, Known, Suite, Torch, uniform


def total(axes):
    import torch

    class Total(torch.nn.Module):
        def forward(self, x):
            return x.sum(axes) if axes else x.sum()

    return Total()


INPUTS = {"x": uniform(shape=(2, 3))}

suite = Suite(
    runtimes=["tico"],
    cases=[
        Case(
            "no-axes",
            Torch(total, axes=None),
            inputs=INPUTS,
            known=Known("tico>=0.2.0", outcome="wrong", mismatch="shape"),
        ),
        Case("both-axes", Torch(total, axes=[0, 1]), inputs=INPUTS),
    ],
)
