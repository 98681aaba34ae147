"""What a device implements. Its `Device` class is registered under each of its names in `opgold.devices`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from opgold.devices.checkup import Checkup, NotChecked
from opgold.errors import OpgoldError, Unavailable
from opgold.suite.target import Runtime
from opgold.worker.job import Job, Report

Notify = Callable[[str], None]  # tells the user of slow set-up work, such as an install or a build
UNKNOWN_CAUSE = "an unknown cause"  # a crash's signal, where the device does not tell it


@dataclass(frozen=True)
class Hardware:
    system: str  # linux, macos, android or ios
    arch: str  # x86_64 or arm64
    model: str  # what absolute budgets name: "iPad13,8", or the host's processor
    emulated: bool = False  # labelled in results, and never timed
    facts: Mapping[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        return f"{self.model}, {self.system} {self.arch}{', emulated' if self.emulated else ''}"

    def listed_facts(self) -> Iterator[str]:
        """Not public."""
        for name, value in self.facts.items():
            if isinstance(value, list):
                items = (" ".join(map(str, item.values())) if isinstance(item, dict) else str(item) for item in value)
                value = ", ".join(items)
            yield f"{name} = {'none' if value == '' else value}"


@dataclass(frozen=True)
class Build:
    """The runtime that an executor really has."""

    version: str
    facts: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Slot:
    """One timing sample to take: the mean of `repeats` inferences."""

    job: Job
    repeats: int
    core: int | None = None  # on the host, the core to take it on


class TimingFailed(OpgoldError):
    """A job that had run did not survive being timed."""

    def __init__(self, report: Report, job: Job) -> None:
        super().__init__(report.message)
        self.report, self.job = report, job


class Executor(ABC):
    """One variant and release of one runtime, on one device. It measures and reports, and never judges."""

    batch_size = 1  # how many jobs are worth handing over at once, given the cost of a launch
    pinned = False  # whether single-threaded timing samples all come from one core
    long_lived = False  # whether one process serves call after call of `time`, or each call is a launch

    @abstractmethod
    def build(self) -> Build:
        """Make the runtime ready. Raises `Unavailable` if it cannot be had, another `OpgoldError` if it is broken."""

    @abstractmethod
    def run(self, jobs: Sequence[Job]) -> Iterator[Report]:
        """One report for each job, in order. A crash or a hang costs one job; `DeviceLost` ends the rest.

        It may begin before the first report is asked for. Read them all before any other call.
        """

    @abstractmethod
    def time(self, slots: Sequence[Slot]) -> list[float]:
        """Seconds an inference for each slot, taken in order after warm-up. Raises `TimingFailed`.

        Slots with the same `Job` object share one loaded model, which may stay loaded until `unload`.
        """

    def can_time_for(self, other: "Executor") -> bool:
        """Whether it can take the other's samples too, which on a device puts paired rounds into one launch."""
        return other is self

    def call(self, action: str, arguments: Mapping[str, Any], timeout: float) -> Report:
        """Ask the backend's `action_NAME`. Its return value is the report's `details["answer"]`."""
        raise Unavailable(f"This device cannot answer {action!r}. Run the check on the host.")

    def unload(self) -> None:  # noqa: B027
        """Drop the models that `time` kept."""

    def restart(self) -> None:
        """Take the next samples in a fresh process, or as near to that as the device allows. Called in a thread."""
        self.unload()

    def relaunch(self) -> None:
        """Not public. For the doctor: see that the next job gets a new process."""
        if self.long_lived:
            raise NotChecked("this executor cannot be made to launch anew")

    def misbehave(self, fault: str, timeout: float) -> Report:
        """Not public. For the doctor: have the runtime's process `exit` with 7, `crash` with SIGSEGV, or `hang`."""
        raise NotChecked("this executor cannot be made to fail on purpose")

    def interrupt(self) -> None:  # noqa: B027
        """From another thread, cut short the job that is running."""

    def close(self) -> None:  # noqa: B027
        """End every process that this executor started."""


class Device(ABC):
    """Creating one touches no hardware, so that `--collect-only` works anywhere."""

    usual_runtime: str | None = None  # the one runtime that it has, so that to name the device is to ask for that

    def __init__(self, kind: str, serial: str | None, notify: Notify) -> None:
        self.kind, self.serial, self.notify = kind, serial, notify

    @classmethod
    def attached(cls, kind: str) -> list[str]:
        """The serials of the devices of this kind that are attached, if it has serials. Raises `Unavailable`."""
        return []

    @abstractmethod
    def supports(self, runtime: Runtime) -> bool:
        """Whether this kind of device can ever run it. Other cases are left out of a run on this device."""

    @abstractmethod
    def connect(self) -> Hardware:
        """Reach the device, or raise `Unavailable` saying exactly what is missing."""

    def look(self) -> Hardware:
        """Not public. What `connect` finds, for a listing, by a device that would otherwise fetch or build."""
        return self.connect()

    def checkup(self) -> Checkup | None:
        """Not public. Its own steps for the doctor. Without any it still gets the general checks."""
        return None

    @abstractmethod
    def executor(self, runtime: Runtime) -> Executor:
        """Called after `connect`, once for each runtime. Slow work belongs in the executor's `build`."""

    def close(self) -> None:  # noqa: B027
        """Remove what the run left on the device."""
