"""ExecuTorch's XNNPACK backend ignores GELU's approximate="tanh" and computes the exact function.

ExecuTorch 1.4.1 to 1.5.1 were tried. The pull request was merged, so a later release may be right.
"""

from opgold import Case, Known, Suite, Torch


def gelu(approximate):
    import torch

    return torch.nn.GELU(approximate)


INPUTS = {"input": [-3.0, -2.5, 0.5, 2.5]}

suite = Suite(
    issue="https://github.com/pytorch/executorch/pull/22851",
    runtimes=["executorch"],
    cases=[
        Case(
            "tanh",
            Torch(gelu, approximate="tanh"),
            inputs=INPUTS,
            known=Known("executorch", also="xnnpack", outcome="wrong", mismatch="values"),
        ),
        Case("exact", Torch(gelu, approximate="none"), inputs=INPUTS),
    ],
)
