"""What the host knows of onnxconverter-common."""

from opgold.spec import Spec

SPEC = Spec(
    "onnxconverter-common",
    "opgold.runtimes.onnxconverter_common.backend:HalfConverter",
    distribution="onnxconverter-common",
    module="onnxconverter_common",
    options=("keep_io_types",),
    runs_on="onnxruntime",
    pins=(("*", "<1.16", ("onnx==1.17.0", "numpy<2")),),
)
