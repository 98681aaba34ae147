"""What LiteRT's script needs."""

from dataclasses import replace

from opgold.formats.lite.file import LiteFile
from opgold.formats.lite.repro import in_file_order
from opgold.runtimes.litert.circle_as_tflite import as_tflite
from opgold.spec import ScriptParts
from opgold.worker.job import Artifact, Job


def script_parts(job: Job, version: str) -> ScriptParts:
    if job.model.format == "circle":
        job = replace(job, model=Artifact("tflite", as_tflite(LiteFile(job.model)), meta=job.model.meta))
    return in_file_order(job, version)
