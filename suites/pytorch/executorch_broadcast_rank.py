"""ExecuTorch's optimised add fails at run time if broadcasting raises the rank of the larger operand.

ExecuTorch 1.4.1 to 1.5.1 were tried.
"""

from opgold import Case, Known, Suite, Torch, uniform


def addition():
    import torch

    class Addition(torch.nn.Module):
        def forward(self, a, b):
            return a + b

    return Addition()


def case(name, shape, **fields):
    return Case(name, Torch(addition), inputs={"a": uniform(shape=(3, 4)), "b": uniform(shape=shape)}, **fields)


FAILS = Known("executorch:portable<1.5", outcome="refused", stage="run", message="failed with error 0x12")

suite = Suite(
    issue="https://github.com/pytorch/executorch/pull/21052",
    runtimes=["executorch:portable"],
    cases=[case("higher-rank", (1, 1, 4), known=FAILS), case("same-rank", (1, 4))],
)
