"""What the host knows of a runtime or a converter without loading it, and where it finds that."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from opgold.registry import Registry
from opgold.worker.job import Artifact, Job, Report, Tensors


class NoScript(Exception):
    """Says why a script cannot show this failure."""


@dataclass(frozen=True)
class ScriptParts:
    """What one job's script needs, beyond the job itself."""

    model: Artifact  # what the script loads
    # The order of `run`'s inputs and outputs, if the runtime goes by position.
    inputs: Sequence[str] | None = None
    outputs: Sequence[str] | None = None
    values: Mapping[str, Any] = field(default_factory=dict)  # more variables for the template
    arrays: Tensors = field(default_factory=dict)  # more entries for the script's DATA


@dataclass(frozen=True)
class Repro:
    """The runtime's part in the script that `opgold repro` writes."""

    template: Path  # in Jinja: `run(inputs)`, which returns the outputs, or a converter's `convert(source, target)`
    # Given the job and the runtime's version. It may raise `NoScript`.
    parts: Callable[[Job, str], ScriptParts] = lambda job, version: ScriptParts(job.model)
    checks_placement: bool = False  # whether the template holds the accelerator's share against `takes`
    # Whether the template heeds `repeats`: its `run(inputs)` then only loads, and returns a function like itself.
    repeats: bool = False


class Passes(NamedTuple):
    """Names to try turning off. One that the runtime does not know must be harmless."""

    names: Sequence[str]
    groups: Sequence[str] = ()  # those of the names that stand for many passes, and so say less
    likely: Sequence[str] = ()  # few enough to try one by one


class Optimiser(ABC):
    """How `opgold blame` turns off a runtime's optimiser passes."""

    requantising: tuple[str, ...] = ()  # passes that are meant to move a result within a step of quantisation

    def probe_options(self) -> dict[str, Any]:
        """For a harmless run, whose log `passes` gets."""
        return {}

    @abstractmethod
    def passes(self, log: str, listed: Sequence[str]) -> Passes:
        """`listed` is the answer of the backend's `action_list_passes`, or empty if it cannot be asked."""

    @abstractmethod
    def without(self, names: Sequence[str], options: Mapping[str, Any]) -> dict[str, Any]:
        """A case's options, with these passes off too."""

    def all_off(self, variant: str) -> str | None:
        """The variant that is this one with no optimisation, if there is one."""
        return None

    def workaround(self, names: Sequence[str]) -> str | None:
        """How users turn these off in their own code."""
        return None


Ask = Callable[..., Any]  # calls a backend's action by name, with its arguments as keywords


class Host(NamedTuple):
    """The runtime's default variant on the host, which a prediction draws on."""

    version: str
    ask: Ask
    once: Callable[[Hashable, Callable[[], Any]], Any]  # keeps what is costly to make, for the same test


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
    # Not public. For a variant: the others whose passes or kernels it uses, and whose reports are hints for it too.
    shares_bugs: Mapping[str, tuple[str, ...]] = field(default_factory=dict, kw_only=True)
    options: tuple[str, ...] = ()  # the keys that it takes from a case's options
    # For a runtime that converts models itself: the variant that evaluates what it made, to tell whose a fault is.
    without_kernels: str | None = None
    runs_on: str | None = None  # for a converter: the runtime that runs what it makes
    # Needs that a release does not declare: (variant or "*", its versions, requirements).
    pins: tuple[tuple[str, str, tuple[str, ...]], ...] = ()
    python: str = ""  # a specifier for the Pythons that it works on
    own_environment: str | None = None  # for a tool that is never installed beside opgold: its default release
    environment: Mapping[str, str] = field(default_factory=dict)  # variables for its worker
    blas_threads: bool = True  # False if numpy only carries tensors: its idle threads spin, and slow the start
    takes_threads: bool = True  # False if its backend has no use for `Job.threads`, which results then say
    # Given the variant and the target's facts: whether its float16 kernels keep their running sums in float16.
    sums_in_float16: Callable[[str, Mapping[str, Any]], bool] = lambda variant, facts: False
    # Given the variant and the options: whether it may quantise the floats that it multiplies by quantised weights.
    weight_only_in_int8: Callable[[str, Mapping[str, Any]], bool] = lambda variant, options: False
    # Runs on the host for every report from any device, to draw what it can from the log.
    annotate: Callable[[Job, Report], None] | None = None
    repro: Repro | None = None
    optimiser: Optimiser | None = None
    # The variants whose placement can be foretold without their device, each with the function that does so.
    predictors: Mapping[str, Callable[[Job, Host], dict[str, Any]]] = field(default_factory=dict)
    # The variants that are packages with releases of their own. Naming the runtime alone never asks for one.
    plugins: Mapping[str, Spec] = field(default_factory=dict)
    any_variant: Callable[[str], Spec] | None = None  # if any name is a variant: the spec that it stands for
    prepare_options: Callable[[Mapping[str, Any]], dict[str, Any]] = dict  # on the host, into what a job can carry
    licence: str = ""  # a sentence that is shown when it is installed
    devices: tuple[str, ...] = ()  # the only kinds of device that run it, if the host does not
    # Not public. Given the variant: each compute unit that the doctor tries, with the options that choose it.
    compute_units: Callable[[str], Mapping[str, Mapping[str, Any]]] = lambda variant: {"": {}}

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


@cache
def find_spec(name: str) -> Spec:
    """The runtime with this name, or with this name on the package index."""
    if name not in RUNTIMES.names() and (spec := RUNTIMES.first(lambda spec: spec.distribution == name)):
        return spec
    return RUNTIMES.get(name)


def all_specs() -> list[Spec]:
    return list(RUNTIMES.usable().values())


def is_option(option: str) -> bool:
    return RUNTIMES.first(lambda spec: option in spec.options) is not None
