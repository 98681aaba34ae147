"""What the scripts of the TFLite and Circle runtimes share."""

from opgold.formats.lite.file import BadModelFile, LiteFile
from opgold.spec import ScriptParts
from opgold.worker.job import Job


def in_file_order(job: Job, version: str) -> ScriptParts:
    try:
        file = LiteFile(job.model)
    except BadModelFile:  # then loading it is the failure to show
        return ScriptParts(job.model, values={"ports": []})
    inputs, outputs = ([port.name for port in ports] for ports in (file.inputs, file.outputs))
    return ScriptParts(job.model, inputs, outputs, {"ports": [(port.shape, port.dtype) for port in file.outputs]})
