"""What the host knows of onnxconverter-common."""

from opgold.runtimes.onnxconverter_common.backend import HalfConverter
from opgold.spec import Spec

SPEC = Spec(
    "onnxconverter-common",
    "opgold.runtimes.onnxconverter_common.backend:HalfConverter",
    distribution="onnxconverter-common",
    module="onnxconverter_common",
    options=tuple(HalfConverter.options),
    runs_on="onnxruntime",
    # Old releases import packaging and onnxruntime without saying so.
    pins=(("*", "<1.16", ("onnx==1.17.0", "numpy<2")), ("*", "<1.13", ("packaging", "onnxruntime"))),
    repro=HalfConverter.repro(),
)
