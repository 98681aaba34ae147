"""What the host knows of onnxslim."""

from opgold.runtimes.onnxslim.backend import Slimmer
from opgold.spec import Spec

SPEC = Spec(
    "onnxslim",
    "opgold.runtimes.onnxslim.backend:Slimmer",
    distribution="onnxslim",
    module="onnxslim",
    options=tuple(Slimmer.options),
    runs_on="onnxruntime:unoptimised",
    # It folds constants only if it finds onnxruntime. Old releases need sympy too, and parts of onnx that are gone.
    pins=(("*", "", ("onnxruntime", "sympy")), ("*", "<0.1.78", ("onnx==1.17.0",))),
    repro=Slimmer.repro(),
)
