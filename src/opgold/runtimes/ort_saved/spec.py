"""What the host knows of saving a model with ONNX Runtime, to load it again."""

from pathlib import Path

from opgold.runtimes.ort_saved.backend import OPTIONS, level_of
from opgold.spec import Repro, ScriptParts, Spec

SPEC = Spec(
    "onnxruntime.saved",
    "opgold.runtimes.ort_saved.backend:Saver",
    distribution="onnxruntime",
    module="onnxruntime",
    variants=("optimised", "ort"),
    default_variant="optimised",
    options=tuple(OPTIONS),
    runs_on="onnxruntime",
    pins=(("*", "<1.19", ("numpy<2",)), ("*", "", ("onnx",))),
    repro=Repro(
        Path(__file__).with_name("repro.py.jinja"),
        lambda job, version: ScriptParts(job.model, values={"level": level_of(job)}),
    ),
)
