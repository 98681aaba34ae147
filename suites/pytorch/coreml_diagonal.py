"""coremltools converts torch.diagonal to a matrix with zeros off the diagonal, in place of a vector."""

from opgold import Case, Known, Releases, Requires, Suite, Torch, uniform


def diagonal():
    import torch

    class Diagonal(torch.nn.Module):
        def forward(self, x):
            return torch.diagonal(x)

    return Diagonal()


HAS_DIAGONAL = Requires("coremltools 8.2 or later", Releases.parse("coremltools.torch>=8.2").has)

suite = Suite(
    issue="https://github.com/apple/coremltools/pull/2682",
    runtimes=["coremltools.torch"],
    cases=[
        Case(
            "square",
            Torch(diagonal),
            inputs={"x": uniform(shape=(3, 3))},
            requires=HAS_DIAGONAL,
            known=Known("coremltools.torch>=8.2", outcome="wrong", mismatch="shape"),
        )
    ],
)
