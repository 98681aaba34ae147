"""What the host knows of tico."""

from opgold.runtimes.exporting import ENVIRONMENT, FORMATS, TORCH
from opgold.runtimes.tico.backend import CircleExporter
from opgold.spec import Spec

SPEC = Spec(
    "tico",
    "opgold.runtimes.tico.backend:CircleExporter",
    distribution="tico",
    module="tico",
    formats=FORMATS,
    options=tuple(CircleExporter.options),
    runs_on="onert",
    # onert is for the script that `opgold repro` tries.
    pins=(("*", "", (f"torch=={TORCH}", "onert; sys_platform == 'linux' and python_version < '3.13'")),),
    own_environment="0.3.0",
    environment=ENVIRONMENT,
    repro=CircleExporter.repro(),
)
