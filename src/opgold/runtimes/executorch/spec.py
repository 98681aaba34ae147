"""What the host knows of executorch."""

from pathlib import Path

from opgold.runtimes.executorch.backend import lower
from opgold.runtimes.exporting import ENVIRONMENT, FORMATS, TORCH, script_parts
from opgold.spec import Repro, Spec

# Each release is built against one of PyTorch, and not all of them declare which.
_TORCH_FOR = {"<1": "2.8.0", "==1.0.*": "2.9.1", "==1.1.*": "2.10.0", "==1.2.*": "2.11.0", "==1.3.*": "2.12.0"}
_TORCH_FOR |= {">=1.4,<1.6": TORCH, ">=1.6": "2.15.0"}

SPEC = Spec(
    "executorch",
    "opgold.runtimes.executorch.backend:ExecuTorchBackend",
    distribution="executorch",
    module="executorch",
    formats=FORMATS,
    variants=("xnnpack", "portable", "edge"),
    emulated=("edge",),
    shares_bugs={"": ("xnnpack", "portable", "edge"), "xnnpack": ("", "portable", "edge"), "portable": ("edge",)},
    without_kernels="edge",
    pins=tuple(("*", own, (f"torch=={torch}",)) for own, torch in _TORCH_FOR.items()),
    own_environment="1.5.1",
    environment=ENVIRONMENT,
    repro=Repro(
        Path(__file__).with_name("repro.py.jinja"),
        lambda job, version: script_parts(job, [lower]),
        checks_placement=True,
    ),
)
