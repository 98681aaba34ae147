"""What the scripts of the TFLite and Circle runtimes share."""

from opgold.formats.lite.file import BadModelFile, LiteFile
from opgold.spec import ScriptParts
from opgold.worker.job import Job


def in_file_order(job: Job, version: str) -> ScriptParts:
    try:
        file = LiteFile(job.model)
    except BadModelFile:  # then loading it is the failure to show
        return ScriptParts(job.model, values={"dtypes": [], "signature": None})
    inputs, outputs = ([port.name for port in ports] for ports in (file.inputs, file.outputs))
    names = [[port.alias for port in ports] for ports in (file.inputs, file.outputs)]
    signature = (file.signature_key, *names) if file.subgraph else None
    return ScriptParts(
        job.model, inputs, outputs, {"dtypes": [port.dtype for port in file.outputs], "signature": signature}
    )
