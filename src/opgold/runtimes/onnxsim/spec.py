"""What the host knows of onnxsim."""

from pathlib import Path

from opgold.spec import Repro, Spec

SPEC = Spec(
    "onnxsim",
    "opgold.runtimes.onnxsim.backend:Simplifier",
    distribution="onnxsim",
    module="onnxsim",
    # Unoptimised, because ONNX Runtime's optimiser has some of the same bugs.
    runs_on="onnxruntime:unoptimised",
    # Old releases run pip on import if they find no onnxruntime.
    pins=(("*", "<0.8", ("onnxruntime",)),),
    repro=Repro(Path(__file__).with_name("repro.py.jinja")),
)
