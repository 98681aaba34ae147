"""litert-torch gives wrong values to constants that are transposed views, and so are not contiguous.

Its cache knows a constant by the address of a temporary copy, which a later copy reuses. So it takes several constants
of one shape. litert-torch 0.9.4 and 0.10.0 were tried; the report says that 0.8.0 is right.
"""

from opgold import Case, Known, Suite, Torch, uniform


def scaled(contiguous):
    import torch

    class Scaled(torch.nn.Module):
        def __init__(self):
            super().__init__()
            views = [torch.rand(64, 32).T for _ in range(16)]
            self.scales = torch.nn.ParameterList(view.contiguous() if contiguous else view for view in views)

        def forward(self, x):
            return torch.stack([x * scale for scale in self.scales])

    return Scaled()


INPUTS = {"x": uniform(shape=(32, 64))}

suite = Suite(
    issue="https://github.com/google-ai-edge/litert-torch/issues/1238",
    runtimes=["litert-torch"],
    cases=[
        Case(
            "transposed",
            Torch(scaled, contiguous=False),
            inputs=INPUTS,
            known=Known("litert-torch", outcome="wrong", mismatch="values"),
        ),
        Case("contiguous", Torch(scaled, contiguous=True), inputs=INPUTS),
    ],
)
