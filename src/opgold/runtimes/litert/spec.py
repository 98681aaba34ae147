"""What the host knows of litert."""

from pathlib import Path

from opgold.formats.lite.session import explain_bad_file
from opgold.runtimes.litert.repro import script_parts
from opgold.spec import Repro, Spec

SPEC = Spec(
    "litert",
    "opgold.runtimes.litert.backend:LiteRtBackend",
    distribution="ai-edge-litert",
    module="ai_edge_litert",
    formats=("tflite", "circle"),
    variants=("xnnpack", "builtin", "reference"),
    shares_bugs={"": ("xnnpack", "builtin"), "xnnpack": ("", "builtin")},
    pins=(("*", "<1.1", ("numpy<2",)),),
    annotate=explain_bad_file,
    repro=Repro(Path(__file__).with_name("repro.py.jinja"), script_parts, checks_placement=True),
)
