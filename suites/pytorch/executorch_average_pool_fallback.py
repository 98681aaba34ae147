"""ExecuTorch keeps a plain AvgPool2d from XNNPACK because of padding that it does not have.

ExecuTorch 1.4.1 to 1.5.1 were tried.
"""

from opgold import Case, Known, Suite, Torch, uniform


def pool(count_include_pad):
    import torch

    return torch.nn.AvgPool2d(2, count_include_pad=count_include_pad)


INPUTS = {"input": uniform(shape=(1, 2, 4, 4))}

suite = Suite(
    issue="https://github.com/pytorch/executorch/pull/21862",
    runtimes=["executorch:xnnpack"],
    cases=[
        Case(
            "default",
            Torch(pool, count_include_pad=True),
            inputs=INPUTS,
            known=Known("executorch:xnnpack<1.5", outcome="misplaced"),
        ),
        Case("padding-not-counted", Torch(pool, count_include_pad=False), inputs=INPUTS),
    ],
)
