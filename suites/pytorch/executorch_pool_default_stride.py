"""ExecuTorch's XNNPACK partitioner throws on a max_pool2d whose stride is left out.

ExecuTorch 1.4.1 to 1.5.1 were tried.
"""

from opgold import Case, Known, Suite, Torch, uniform


def pool(window):
    import torch

    class Pool(torch.nn.Module):
        def forward(self, x):
            return torch.nn.functional.max_pool2d(x, *window)

    return Pool()


INPUTS = {"x": uniform(shape=(1, 2, 4, 4))}
THROWS = Known("executorch<1.5", also="xnnpack", outcome="refused", stage="convert", message="index out of range")

suite = Suite(
    issue="https://github.com/pytorch/executorch/pull/21489",
    runtimes=["executorch"],
    cases=[
        Case("no-stride", Torch(pool, window=[2]), inputs=INPUTS, known=THROWS),
        Case("stride", Torch(pool, window=[2, 2]), inputs=INPUTS),
    ],
)
