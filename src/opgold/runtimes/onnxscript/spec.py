"""What the host knows of onnxscript."""

from opgold.runtimes.onnxscript.backend import Optimiser
from opgold.spec import Spec

SPEC = Spec(
    "onnxscript",
    "opgold.runtimes.onnxscript.backend:Optimiser",
    distribution="onnxscript",
    module="onnxscript",
    options=tuple(Optimiser.options),
    runs_on="onnxruntime:unoptimised",
    # The first is for the script that `opgold repro` tries. Old releases use parts of onnx that are gone.
    pins=(("*", "", ("onnxruntime",)), ("*", "<0.4", ("onnx==1.17.0",))),
    repro=Optimiser.repro(),
)
