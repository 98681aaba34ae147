"""What the host knows of coremltools as a converter from PyTorch."""

from opgold.formats.mil.options import OPTION_NAMES
from opgold.runtimes.coreml.optimiser import CoreMlOptimiser
from opgold.runtimes.coremltools_torch.backend import CoreMlExporter
from opgold.runtimes.exporting import ENVIRONMENT, FORMATS, TORCH
from opgold.spec import Spec

SPEC = Spec(
    "coremltools.torch",
    "opgold.runtimes.coremltools_torch.backend:CoreMlExporter",
    distribution="coremltools",
    module="coremltools",
    formats=FORMATS,
    options=OPTION_NAMES,
    runs_on="coreml:emulated",
    pins=(("*", "", (f"torch=={TORCH}",)),),
    python="<3.14",
    own_environment="9.0",
    environment=ENVIRONMENT,
    repro=CoreMlExporter.repro(),
    optimiser=CoreMlOptimiser(),
)
