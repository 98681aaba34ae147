"""What the host knows of onnxconverter-common."""

from pathlib import Path

from opgold.spec import Repro, Spec

SPEC = Spec(
    "onnxconverter-common",
    "opgold.runtimes.onnxconverter_common.backend:HalfConverter",
    distribution="onnxconverter-common",
    module="onnxconverter_common",
    options=("keep_io_types",),
    runs_on="onnxruntime",
    pins=(("*", "<1.16", ("onnx==1.17.0", "numpy<2")),),
    repro=Repro(Path(__file__).with_name("repro.py.jinja")),
)
