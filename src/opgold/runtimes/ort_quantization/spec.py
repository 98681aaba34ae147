"""What the host knows of ONNX Runtime's quantiser."""

from pathlib import Path

from opgold.runtimes.ort_quantization.backend import OPTIONS
from opgold.runtimes.ort_quantization.repro import script_parts
from opgold.spec import Repro, Spec

SPEC = Spec(
    "onnxruntime.quantization",
    "opgold.runtimes.ort_quantization.backend:Quantiser",
    distribution="onnxruntime",
    module="onnxruntime",
    variants=("static", "dynamic"),
    default_variant="static",
    options=tuple(OPTIONS["static"]),
    runs_on="onnxruntime",
    # It imports onnx without saying so, and old releases use parts of it that are gone.
    pins=(("*", "<1.19", ("numpy<2",)), ("*", "<1.24", ("onnx==1.16.2",)), ("*", ">=1.24", ("onnx", "sympy"))),
    repro=Repro(Path(__file__).with_name("repro.py.jinja"), script_parts),
)
