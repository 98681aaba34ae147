"""What the host knows of onnxruntime:qnn. Its releases are those of the plugin."""

from dataclasses import replace
from pathlib import Path

from opgold.runtimes.onnxruntime.qnn.chips import CHIPS
from opgold.runtimes.onnxruntime.qnn.placement import annotate
from opgold.runtimes.onnxruntime.settings import session_settings
from opgold.spec import Repro, ScriptParts, Spec
from opgold.worker.job import Job

_ONNXRUNTIME = "1.32.0"  # the same beside each release of the plugin, so that a sweep changes one thing


def _script_parts(job: Job, version: str) -> ScriptParts:
    return ScriptParts(job.model, values={"settings": session_settings(job.variant, job.options, _ONNXRUNTIME)})


def qnn_spec(onnxruntime: Spec) -> Spec:
    return replace(
        onnxruntime,
        backend="opgold.runtimes.onnxruntime.qnn.backend:QnnBackend",
        distribution="onnxruntime-qnn",
        module="onnxruntime_qnn",
        python=">=3.11",
        own_environment="2.7.0",
        pins=(("*", "<2.8", (f"onnxruntime=={_ONNXRUNTIME}",)),),
        licence="Its Qualcomm libraries have their own licence (Qualcomm_LICENSE.pdf in it), which using them accepts.",
        devices=tuple(CHIPS),
        annotate=annotate,
        repro=Repro(Path(__file__).with_name("repro.py.jinja"), _script_parts, checks_placement=True),
    )
