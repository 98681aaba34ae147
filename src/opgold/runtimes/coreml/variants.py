"""Chooses the worker side of Core ML."""

from __future__ import annotations

from opgold.runtimes.coreml.backend import CoreMlBackend
from opgold.worker.backend import Backend


def backend_for(variant: str) -> Backend:
    if variant != "remote":  # which no user names: it is how an iPad or iPhone runs the plain variant
        return CoreMlBackend(variant)
    from opgold.runtimes.coreml.remote import RemoteBackend

    return RemoteBackend(variant)
