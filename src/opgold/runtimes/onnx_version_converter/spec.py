"""What the host knows of onnx.version_converter."""

from opgold.runtimes.onnx_version_converter.backend import VersionConverter
from opgold.spec import Spec

SPEC = Spec(
    "onnx.version_converter",
    "opgold.runtimes.onnx_version_converter.backend:VersionConverter",
    distribution="onnx",
    module="onnx",
    options=tuple(VersionConverter.options),
    runs_on="onnxruntime:unoptimised",
    pins=(("*", "", ("onnxruntime",)),),  # for the script that `opgold repro` tries
    repro=VersionConverter.repro(),
)
