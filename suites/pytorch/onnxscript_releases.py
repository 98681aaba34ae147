"""onnxscript translates the operators for torch.onnx, so the ranges of those bugs are of its releases."""

from packaging.version import Version

from opgold import Claim, Known, Requires

RUNTIMES = ["torch.onnx", "torch.onnx:onnxscript"]
# The default claim would also need torch.onnx with an old onnxscript, which only an interpreter of your own has.
CLAIM = Claim(runtime="torch.onnx")


def wrong_before(release, mismatch="values"):
    older = Requires(f"onnxscript before {release}", lambda on: Version(on.facts["onnxscript"]) < Version(release))
    return [
        Known(f"torch.onnx:onnxscript<{release}", outcome="wrong", mismatch=mismatch),
        Known("torch.onnx", requires=older, outcome="wrong", mismatch=mismatch),
    ]
