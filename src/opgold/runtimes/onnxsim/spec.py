"""What the host knows of onnxsim."""

from opgold.runtimes.onnxsim.backend import Simplifier
from opgold.spec import Spec

SPEC = Spec(
    "onnxsim",
    "opgold.runtimes.onnxsim.backend:Simplifier",
    distribution="onnxsim",
    module="onnxsim",
    options=tuple(Simplifier.options),
    # Unoptimised, because ONNX Runtime's optimiser has some of the same bugs.
    runs_on="onnxruntime:unoptimised",
    # Old releases run pip on import if they find no onnxruntime.
    pins=(("*", "<0.8", ("onnxruntime",)),),
    repro=Simplifier.repro(),
)
