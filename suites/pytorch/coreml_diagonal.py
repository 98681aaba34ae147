"""coremltools converts torch.diagonal to a matrix with zeros off the diagonal, in place of a vector.

coremltools 8.0 to 9.0 were tried.
"""

from opgold import Case, Known, Suite, Torch, uniform


def diagonal():
    import torch

    class Diagonal(torch.nn.Module):
        def forward(self, x):
            return torch.diagonal(x)

    return Diagonal()


KNOWN = [
    Known("coremltools.torch>=8.2", outcome="wrong", mismatch="shape"),
    Known("coremltools.torch<8.2", outcome="refused", stage="convert", message="Unsupported fx node diagonal"),
]

suite = Suite(
    issue="https://github.com/apple/coremltools/pull/2682",
    runtimes=["coremltools.torch"],
    cases=[
        Case(
            "square",
            Torch(diagonal),
            inputs={"x": uniform(shape=(3, 3))},
            known=KNOWN,
        )
    ],
)
