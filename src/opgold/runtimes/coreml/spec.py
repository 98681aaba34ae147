"""What the host knows of coreml."""

from pathlib import Path

from opgold.formats.mil.options import COMPUTE_UNITS, OPTION_NAMES
from opgold.runtimes.coreml.optimiser import CoreMlOptimiser
from opgold.runtimes.coreml.repro import script_parts
from opgold.spec import Repro, Spec

# The Neural Engine takes only float16.
_UNITS = {units: {"compute_units": units, "compute_precision": "float16"} for units in COMPUTE_UNITS}

SPEC = Spec(
    "coreml",
    "opgold.runtimes.coreml.variants:backend_for",
    distribution="coremltools",
    module="coremltools",
    formats=("mil", "mlpackage"),
    variants=("emulated",),
    emulated=("emulated",),
    shares_bugs={"": ("emulated",)},
    options=OPTION_NAMES,
    pins=(("*", "<8", ("numpy<2", "protobuf<4")),),
    python="<3.14",
    takes_threads=False,
    sums_in_float16=lambda variant, facts: variant != "emulated",  # as reported in apple/coremltools#2625,
    repro=Repro(Path(__file__).with_name("repro.py.jinja"), script_parts),
    optimiser=CoreMlOptimiser(),
    compute_units=lambda variant: {"": {}} if variant == "emulated" else _UNITS,
)
