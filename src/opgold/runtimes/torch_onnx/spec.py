"""What the host knows of torch.onnx."""

from dataclasses import replace

from opgold.runtimes.exporting import ENVIRONMENT, FORMATS, TORCH
from opgold.runtimes.torch_onnx.backend import OnnxExporter
from opgold.spec import Spec

_ONNXSCRIPT = "0.7.2"
_BY_TORCH = Spec(
    "torch.onnx",
    "opgold.runtimes.torch_onnx.backend:OnnxExporter",
    distribution="torch",
    formats=FORMATS,
    variants=("onnxscript",),
    options=tuple(OnnxExporter.options),
    runs_on="onnxruntime",
    # onnxruntime is for the script that `opgold repro` tries.
    pins=(("*", "", ("onnxscript", "onnxruntime")), ("*", f"=={TORCH}", (f"onnxscript=={_ONNXSCRIPT}",))),
    own_environment=TORCH,
    environment=ENVIRONMENT,
    repro=OnnxExporter.repro(),
)
# onnxscript translates the operators, so many of the exporter's bugs come and go with its releases.
_BY_ONNXSCRIPT = replace(
    _BY_TORCH,
    distribution="onnxscript",
    pins=(("*", "", (f"torch=={TORCH}", "onnxruntime")),),
    own_environment=_ONNXSCRIPT,
)

SPEC = replace(_BY_TORCH, plugins={"onnxscript": _BY_ONNXSCRIPT})
