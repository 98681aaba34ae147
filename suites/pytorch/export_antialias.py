"""torch.onnx exports antialiased interpolation with other weights at the image's edges than PyTorch's."""

from packaging.version import Version

from opgold import Case, Known, Requires, Suite, Torch, uniform


def shrink(antialias):
    import torch

    class Shrink(torch.nn.Module):
        def forward(self, x):
            return torch.nn.functional.interpolate(x, size=(4, 5), mode="bilinear", antialias=antialias)

    return Shrink()


INPUTS = {"x": uniform(shape=(1, 1, 8, 10))}
# onnxscript translates the operator, so the range is of its releases. 0.6.0 is the oldest that was tried.
OLD = Requires("onnxscript before 0.7.1", lambda on: Version(on.facts["onnxscript"]) < Version("0.7.1"))
KNOWN = [
    Known("torch.onnx:onnxscript<0.7.1", outcome="wrong", mismatch="values"),
    Known("torch.onnx", requires=OLD, outcome="wrong", mismatch="values"),
]

suite = Suite(
    issue="https://github.com/pytorch/pytorch/issues/183546",
    runtimes=["torch.onnx", "torch.onnx:onnxscript"],
    cases=[
        Case("antialiased", Torch(shrink, antialias=True), inputs=INPUTS, known=KNOWN),
        Case("plain", Torch(shrink, antialias=False), inputs=INPUTS),
    ],
)
