"""What the host knows of litert."""

from opgold.formats.lite.session import explain_bad_file
from opgold.spec import Spec

SPEC = Spec(
    "litert",
    "opgold.runtimes.litert.backend:LiteRtBackend",
    distribution="ai-edge-litert",
    module="ai_edge_litert",
    formats=("tflite", "circle"),
    variants=("xnnpack", "builtin", "reference"),
    annotate=explain_bad_file,
)
