"""What ONNX Runtime's script needs."""

from opgold.runtimes.onnxruntime.settings import session_settings
from opgold.spec import ScriptParts
from opgold.worker.job import Job


def script_parts(job: Job, version: str) -> ScriptParts:
    return ScriptParts(job.model, values={"settings": session_settings(job.variant, job.options, version)})
