"""What ONNX Runtime's script needs."""

from opgold.runtimes.onnxruntime.settings import session_settings
from opgold.spec import ScriptParts
from opgold.worker.job import Job


def script_parts(job: Job, version: str) -> ScriptParts:
    settings = session_settings(job.variant, job.options, version, job.threads)
    return ScriptParts(job.model, values={"settings": settings, "threads": job.threads, "strided": job.column_major})
