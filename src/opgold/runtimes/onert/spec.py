"""What the host knows of onert."""

from pathlib import Path

from opgold.formats.lite.repro import in_file_order
from opgold.formats.lite.session import explain_bad_file
from opgold.spec import Repro, Spec
from opgold.worker.job import Job, Report


def _annotate(job: Job, report: Report) -> None:
    if report.status == "refused" and report.log.strip():  # onert gives its reasons on stderr only
        report.message += ": " + " ".join(report.log.strip().splitlines()[-3:])
    explain_bad_file(job, report)


SPEC = Spec(
    "onert",
    "opgold.runtimes.onert.backend:OnertBackend",
    distribution="onert",
    module="onert",
    formats=("circle", "tflite"),
    options=("onert_python_api",),
    python=">=3.10,<3.13",
    annotate=_annotate,
    repro=Repro(Path(__file__).with_name("repro.py.jinja"), in_file_order),
)
