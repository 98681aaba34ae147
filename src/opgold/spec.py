"""What the host knows of a runtime or a converter without loading it, and where it finds that."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from opgold.registry import Registry
from opgold.worker.job import Job, Report


@dataclass(frozen=True)
class Spec:
    name: str
    backend: str  # its worker side, as "package.module:Class"; only a worker imports that
    distribution: str | None = None  # its name on the package index; None for a system program
    module: str | None = None  # its import name; if that is absent, the runtime is "not installed"
    formats: tuple[str, ...] = ("onnx",)  # the models that it takes; others are lowered to the first that can be
    variants: tuple[str, ...] = ()
    default_variant: str = ""  # what the bare name stands for
    emulated: tuple[str, ...] = ()  # variants that imitate the real thing: labelled, and never timed
    options: tuple[str, ...] = ()  # the keys that it takes from a case's options
    runs_on: str | None = None  # for a converter: the runtime that runs what it makes
    # Needs that a release does not declare: (variant or "*", its versions, requirements).
    pins: tuple[tuple[str, str, tuple[str, ...]], ...] = ()
    python: str = ""  # a specifier for the Pythons that it works on
    own_environment: str | None = None  # for a tool that is never installed beside opgold: its default release
    environment: Mapping[str, str] = field(default_factory=dict)  # variables for its worker
    blas_threads: bool = True  # False if numpy only carries tensors: its idle threads spin, and slow the start
    # Given the variant and the target's facts: whether its float16 kernels keep their running sums in float16.
    sums_in_float16: Callable[[str, Mapping[str, Any]], bool] = lambda variant, facts: False
    # Runs on the host for every report from any device, to draw what it can from the log.
    annotate: Callable[[Job, Report], None] | None = None

    @property
    def backend_package(self) -> str:
        """The top-level package or module that a worker takes from the host's installation."""
        return re.split("[.:]", self.backend)[0]


def _fault(name: str, spec: object) -> str | None:
    if not isinstance(spec, Spec):
        return "is no opgold.extend.Spec"
    if spec.name != name:
        return f"calls itself {spec.name!r}"
    if not re.fullmatch(r"[a-z0-9_.-]+", name):
        return "needs a name of small letters, digits, dots and hyphens"
    if not isinstance(spec.backend, str) or not re.fullmatch(r"[\w.]+:\w+", spec.backend):
        return 'must give its backend as text, such as "package.module:Class"'
    if spec.backend_package == (spec.module or "").partition(".")[0]:
        return f"has its backend inside {spec.backend_package}, so the host's copy would shadow the release under test"
    return None


RUNTIMES: Registry[Spec] = Registry("runtime", _fault)


def find_spec(name: str) -> Spec:
    """The runtime with this name, or with this name on the package index."""
    if name not in RUNTIMES.names() and (spec := RUNTIMES.first(lambda spec: spec.distribution == name)):
        return spec
    return RUNTIMES.get(name)


def all_specs() -> list[Spec]:
    return list(RUNTIMES.usable().values())
