"""What the host knows of luci."""

from opgold.formats.lite.session import explain_bad_file
from opgold.spec import Spec

SPEC = Spec("luci", "opgold.runtimes.luci.backend:LuciBackend", formats=("circle",), annotate=explain_bad_file)
