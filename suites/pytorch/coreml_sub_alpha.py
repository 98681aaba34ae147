"""coremltools' PyTorch front end drops the alpha of torch.sub."""

from opgold import Case, Known, Suite, Torch, uniform


def subtraction(alpha):
    import torch

    class Subtraction(torch.nn.Module):
        def forward(self, a, b):
            return torch.sub(a, b, alpha=alpha)

    return Subtraction()


INPUTS = dict.fromkeys("ab", uniform(shape=(2, 4)))

suite = Suite(
    issue="https://github.com/apple/coremltools/issues/2573",
    runtimes=["coremltools.torch"],
    cases=[
        Case(
            "alpha-3",
            Torch(subtraction, alpha=3),
            inputs=INPUTS,
            known=Known("coremltools.torch>=8", outcome="wrong", mismatch="values"),
        ),
        Case("alpha-1", Torch(subtraction, alpha=1), inputs=INPUTS),
    ],
)
