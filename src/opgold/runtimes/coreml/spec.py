"""What the host knows of coreml."""

from pathlib import Path

from opgold.formats.mil.options import OPTION_NAMES
from opgold.runtimes.coreml.optimiser import CoreMlOptimiser
from opgold.runtimes.coreml.repro import script_parts
from opgold.spec import Repro, Spec

SPEC = Spec(
    "coreml",
    "opgold.runtimes.coreml.variants:backend_for",
    distribution="coremltools",
    module="coremltools",
    formats=("mil", "mlpackage"),
    variants=("emulated",),
    emulated=("emulated",),
    options=OPTION_NAMES,
    pins=(("*", "<8", ("numpy<2", "protobuf<4")),),
    python="<3.14",
    sums_in_float16=lambda variant, facts: variant != "emulated",  # as reported in apple/coremltools#2625,
    repro=Repro(Path(__file__).with_name("repro.py.jinja"), script_parts),
    optimiser=CoreMlOptimiser(),
)
