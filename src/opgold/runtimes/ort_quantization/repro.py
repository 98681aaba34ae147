"""What the quantiser's script needs."""

from opgold.runtimes.ort_quantization.backend import ENUMERATIONS, OPTIONS, calibration
from opgold.spec import ScriptParts
from opgold.worker.job import Job
from opgold.worker.options import checked


def script_parts(job: Job, version: str) -> ScriptParts:
    arguments = [
        f"{key}=" + (f"quantization.{ENUMERATIONS[key]}.{value}" if key in ENUMERATIONS else repr(value))
        for key, value in checked(job.options, OPTIONS[job.variant], "the quantiser").items()
        if key != "calibration"
    ]
    samples = calibration(job) if job.variant == "static" else []
    arrays = {
        f"sample_{number}_{index}": sample[name]
        for number, sample in enumerate(samples)
        for index, name in enumerate(job.inputs)
    }
    values = {"arguments": arguments, "samples": len(samples), "names": list(job.inputs)}
    return ScriptParts(job.model, values=values, arrays=arrays)
