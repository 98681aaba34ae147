"""Public: all that a package needs to add a runtime, a converter, a format or a device.

A worker can import the names for a runtime from here too, though opgold is not installed where it runs. The names for
formats and devices need the host's packages, so they load on first use.

Beyond the least that a runtime needs, each of these takes a field of its `Spec`, a part of its worker side, or both:

- Other formats than ONNX: `formats`, and `job.model.format`.
- `NAME:VARIANT`: `variants`, `default_variant` and `emulated`, and `self.variant`.
- A case's `options=`: `options`, and `job.options`. Raise `BadInput` for a malformed one.
- `--threads`: `job.threads`, or `takes_threads=False` if they cannot be set.
- Old releases: `pins` for what they need and do not declare, and `python`.
- A runtime that is on no package index: no `distribution`, and `Backend.version`.
- Placement: `Session.describe`, and `annotate` to read the log.
- Timing inference alone: `Session.bind`.
- A converter: `runs_on`, and `Backend.convert` in place of `load`.
- `opgold_target.call(NAME)`: `Backend.action_NAME`.
- `opgold blame`: `optimiser`, and `Backend.action_list_passes` if it can list them.
- `opgold repro`: `repro`.

`Repro(template)` names a Jinja file that defines `run(inputs)`. That takes a list of arrays in the order of `INPUTS`,
and returns one in the order of `OUTPUTS`, which is empty if no output is to be checked. A converter's defines
`convert(source, target)` instead, from one file's path to another's. Import the runtime inside the function, since an
`ImportError` there means "cannot run here". The template gets `model` (the file's name), `variant`, `options` and
`facts`; pass each through `repr`. With `parts=`, a function of the job adds variables and arrays, or sets the order of
inputs and outputs.
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from opgold.errors import BadInput, DeviceLost, Unavailable, Unconvertible
from opgold.formats import Format, Layers, Listing
from opgold.spec import NoScript, Optimiser, Passes, Repro, ScriptParts, Spec
from opgold.worker.backend import Backend, Context, Missing, Refused, Session, refusals
from opgold.worker.job import Artifact, Job, Report, Tensors

if TYPE_CHECKING:
    from opgold.devices.base import Build, Device, Executor, Hardware
    from opgold.devices.worker_executor import WorkerExecutor
    from opgold.formats.limits import Limits
    from opgold.formats.ports import Port
    from opgold.suite.target import Runtime

__all__ = [
    "Artifact",
    "Backend",
    "BadInput",
    "Build",
    "Context",
    "Device",
    "DeviceLost",
    "Executor",
    "Format",
    "Hardware",
    "Job",
    "Layers",
    "Limits",
    "Listing",
    "Missing",
    "NoScript",
    "Optimiser",
    "Passes",
    "Port",
    "Refused",
    "Report",
    "Repro",
    "Runtime",
    "ScriptParts",
    "Session",
    "Spec",
    "Tensors",
    "Unavailable",
    "Unconvertible",
    "WorkerExecutor",
    "refusals",
]

_HOST_ONLY = {
    **dict.fromkeys(("Build", "Device", "Executor", "Hardware"), "devices.base"),
    "Limits": "formats.limits",
    "Port": "formats.ports",
    "Runtime": "suite.target",
    "WorkerExecutor": "devices.worker_executor",
}


def __getattr__(name: str) -> Any:
    if name not in _HOST_ONLY:
        raise AttributeError(f"module 'opgold.extend' has no attribute {name!r}")
    return getattr(import_module(f"opgold.{_HOST_ONLY[name]}"), name)
