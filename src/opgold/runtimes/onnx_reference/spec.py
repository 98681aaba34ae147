"""What the host knows of onnx.reference."""

from pathlib import Path

from opgold.spec import Repro, Spec

SPEC = Spec(
    "onnx.reference",
    "opgold.runtimes.onnx_reference.backend:ReferenceBackend",
    distribution="onnx",
    module="onnx",
    pins=(("*", "<1.16.1", ("numpy<2",)),),
    takes_threads=False,
    repro=Repro(Path(__file__).with_name("repro.py.jinja")),
)
