"""What the worker side of a runtime or a converter implements, and what it may raise."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from opgold.errors import BadInput
from opgold.worker.job import Artifact, Job, Report, Tensors


class Refused(Exception):
    """The runtime itself declined the job. Any other exception is opgold's own error."""

    def __init__(self, message: str, *, predates: bool = False) -> None:
        super().__init__(message)
        self.predates = predates


class Missing(Exception):
    """The runtime, or the part of it that the job needs, is not here. The message says how to get it."""


@contextmanager
def refusals() -> Iterator[None]:
    """Wrap calls into the runtime, and nothing else, so that only its own exceptions count against it."""
    try:
        yield
    except (Refused, Missing, BadInput, ImportError, MemoryError):
        raise
    except Exception as error:
        raise Refused(_with_cause(error)) from error


def _with_cause(error: BaseException) -> str:
    """A wrapper such as onnxscript's PassError reads the same for every fault. Only its cause tells them apart."""
    chain = [error]
    while (cause := chain[-1].__cause__) is not None and cause not in chain:
        chain.append(cause)
    message, first = f"{type(error).__name__}: {error}", chain[-1]
    return message if str(first) in message else f"{message}, caused by {type(first).__name__}: {first}"


@dataclass(frozen=True)
class Context:
    """The worker's services to a backend, for one job."""

    stage: Callable[[str], None]  # announces a stage, so that a crash or a hang is pinned on it
    scratch: Callable[[], Path]  # makes an empty folder, which is removed after the job


class Session:
    """A loaded model. It is run several times, unless it `keeps_state`."""

    keeps_state = False  # a run may rightly differ from the one before, so it gets only one
    resizes = False  # it takes inputs of other shapes than those of the job that loaded it
    gives_away_outputs = False  # they are the caller's to keep, so they are read only after the later runs

    def run(self, inputs: Tensors) -> Tensors:
        raise NotImplementedError

    def bind(self, inputs: Tensors) -> Callable[[], object]:
        """The call to time: inference alone. If it returns a float, that is taken as its own time in seconds."""
        return lambda: self.run(inputs)

    def describe(self, report: Report) -> None:
        """Add placement, precision or details to the report of a finished run."""

    def close(self) -> None:
        """Free what garbage collection would not."""


class Backend:
    """A runtime, which implements `load`, or a converter, which implements `convert`.

    Any method named `action_NAME(context, **arguments)` can be called from the host by NAME.
    """

    def __init__(self, variant: str) -> None:
        """Import the runtime. Raise `Missing` if this variant cannot work here."""
        self.variant = variant

    def version(self) -> str | None:
        """The release in use, or None for that of the installed distribution."""
        return None

    def facts(self) -> dict[str, Any]:
        """Small JSON facts about this build, for results and for `Requires`."""
        return {}

    def load(self, job: Job, context: Context) -> Session:
        raise NotImplementedError

    def convert(self, job: Job, context: Context) -> tuple[Artifact, str | None]:
        """The converted model, and the precision that it was lowered to, if any."""
        raise NotImplementedError

    def action_list_passes(self, context: Context) -> list[str]:
        """What this build may call its optimiser passes, for the `Optimiser` of its spec."""
        return []
