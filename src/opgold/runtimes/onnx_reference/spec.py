"""What the host knows of onnx.reference."""

from opgold.spec import Spec

SPEC = Spec(
    "onnx.reference",
    "opgold.runtimes.onnx_reference.backend:ReferenceBackend",
    distribution="onnx",
    module="onnx",
    pins=(("*", "<1.16.1", ("numpy<2",)),),
)
