"""What the host knows of luci."""

from pathlib import Path

from opgold.formats.lite.repro import in_file_order
from opgold.formats.lite.session import explain_bad_file
from opgold.spec import Repro, Spec

SPEC = Spec(
    "luci",
    "opgold.runtimes.luci.backend:LuciBackend",
    formats=("circle",),
    takes_threads=False,
    annotate=explain_bad_file,
    repro=Repro(Path(__file__).with_name("repro.py.jinja"), in_file_order),
)
