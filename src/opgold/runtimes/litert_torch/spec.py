"""What the host knows of litert-torch."""

from opgold.runtimes.exporting import ENVIRONMENT, FORMATS, TORCH
from opgold.runtimes.litert_torch.backend import LiteRtExporter
from opgold.spec import Spec

SPEC = Spec(
    "litert-torch",
    "opgold.runtimes.litert_torch.backend:LiteRtExporter",
    distribution="litert-torch",
    module="litert_torch",
    formats=FORMATS,
    options=tuple(LiteRtExporter.options),
    runs_on="litert",
    pins=(("*", "<0.9.4", ("torch==2.9.1",)), ("*", ">=0.9.4", (f"torch=={TORCH}",))),
    own_environment="0.10.0",
    environment=ENVIRONMENT,
    repro=LiteRtExporter.repro(),
)
