"""Public: all that a package needs to add a runtime, a converter, a format or a device.

A worker can import the names for a runtime from here too, though opgold is not installed where it runs. The names for
formats and devices need the host's packages, so they load on first use.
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
