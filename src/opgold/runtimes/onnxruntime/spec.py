"""What the host knows of onnxruntime."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from opgold.runtimes.onnxruntime.optimiser import OrtOptimiser
from opgold.runtimes.onnxruntime.placement import annotate
from opgold.runtimes.onnxruntime.qnn.spec import qnn_spec
from opgold.runtimes.onnxruntime.repro import script_parts
from opgold.runtimes.onnxruntime.settings import ACCELERATORS, OPTIONS, compute_units, weight_only_in_int8
from opgold.spec import Host, Repro, Spec
from opgold.worker.job import Job


def _predict(job: Job, host: Host) -> dict[str, Any]:
    from opgold.runtimes.onnxruntime.prediction.predict import predict  # which imports onnx

    return predict(job, host)


_ITSELF = Spec(
    "onnxruntime",
    "opgold.runtimes.onnxruntime.backend:OrtBackend",
    distribution="onnxruntime",
    module="onnxruntime",
    formats=("onnx", "ort"),
    variants=("unoptimised", *ACCELERATORS),
    # An accelerator gets its graph from the same optimiser, and falls back to the same kernels. QNN's plugin has
    # releases of its own, which the ranges of those reports do not speak of.
    shares_bugs={name: ("",) for name in ACCELERATORS if name != "qnn"},
    options=OPTIONS,
    pins=(("*", "<1.19", ("numpy<2",)), ("webgpu", ">=1.24.4", ("onnxruntime-ep-webgpu",))),
    annotate=annotate,
    # WebGPU's shaders do (microsoft/onnxruntime#29130), and so do the native kernels of a core with fp16 arithmetic.
    sums_in_float16=lambda variant, facts: variant in ("coreml", "webgpu") or bool(facts.get("native_fp16")),
    weight_only_in_int8=weight_only_in_int8,
    blas_threads=False,
    repro=Repro(Path(__file__).with_name("repro.py.jinja"), script_parts, checks_placement=True, repeats=True),
    optimiser=OrtOptimiser(),
    predictors={"coreml": _predict, "nnapi": _predict},
    compute_units=compute_units,
)
SPEC = replace(_ITSELF, plugins={"qnn": qnn_spec(_ITSELF)})
