"""ONNX Runtime on any device that has a `Transport`, through the C runner."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from opgold.devices.base import Build, Executor, Slot, TimingFailed
from opgold.devices.native.launcher import Launcher, check_model
from opgold.devices.native.records import record
from opgold.devices.native.steps import Step, job_step
from opgold.devices.native.transport import Transport
from opgold.errors import BadInput, OpgoldError, Unavailable
from opgold.runtimes.onnxruntime.settings import ACCELERATORS, lacks_new_kernel
from opgold.suite.target import Runtime, parse_version
from opgold.worker.backend import Missing
from opgold.worker.job import Job, Report

START_TIMEOUT = 120.0


def runner_takes(runtime: Runtime, *accelerators: str) -> bool:
    """The C runner drives ONNX Runtime, on the CPU or on one of the device's accelerators."""
    return runtime.name == "onnxruntime" and runtime.variant in ("", "unoptimised", *accelerators)


@dataclass(frozen=True)
class Installation:
    """A runner that is ready on a device. Paths are the device's own."""

    transport: Transport
    library: str = ""  # ONNX Runtime's shared library, unless the runner is linked with it
    plugins: Mapping[str, str] = field(default_factory=dict)  # the library of each plugin provider, by its name


class RunnerExecutor(Executor):
    def __init__(self, runtime: Runtime, device: str, install: Callable[[], Installation]) -> None:
        """`install` does the slow work, once, and raises `Unavailable` for whatever is missing."""
        self.runtime, self.device, self._install = runtime, device, install
        self._build: Build | None = None

    @cached_property
    def _installed(self) -> Installation:
        return self._install()

    @cached_property
    def _launcher(self) -> Launcher:
        return Launcher(self._installed.transport, self.device)

    @cached_property
    def _opening(self) -> Step:
        plugins = b"".join(record("plugin", *plugin) for plugin in self._installed.plugins.items())
        return Step("open", START_TIMEOUT, [self._installed.library], plugins)

    def build(self) -> Build:
        if self._build is None:
            self._build = self._find_build()
        return self._build

    def _find_build(self) -> Build:
        if self.runtime.python:
            raise Unavailable(
                f"{self.device} runs no Python. Name {self.runtime.label} without @{self.runtime.python}."
            )
        self.batch_size = self._installed.transport.batch_size
        opened, *pinned = self._launcher.perform([self._opening, Step("pin", START_TIMEOUT)])
        if opened.status != "ok":
            kind = Unavailable if opened.status == "unavailable" else OpgoldError
            cause = f"{opened.message}. {opened.log[-500:]}".strip()
            raise kind(f"{self.runtime} does not start on {self.device}: {cause} Try another release or build of it.")
        version, providers = opened.details["version"], [*opened.details["providers"], *self._installed.plugins]
        if self.runtime.version and parse_version(version) != parse_version(self.runtime.version):
            raise Unavailable(
                f"The onnxruntime for {self.device} is {version}, not {self.runtime.version}. Supply that release's "
                "package, or leave the version out."
            )
        accelerator = ACCELERATORS.get(self.runtime.variant)
        if accelerator and accelerator not in providers:
            raise Unavailable(f"onnxruntime {version} for {self.device} has no {accelerator}. Use a build that has it.")
        self.pinned = [report.status for report in pinned] == ["ok"]
        return Build(version, {"providers": providers})

    def run(self, jobs: Sequence[Job]) -> Iterator[Report]:
        waiting = deque(self._prepare("run", job) for job in jobs)
        while waiting:
            if isinstance(first := waiting[0], Report):
                waiting.popleft()
                yield first
                continue
            reports = self._launcher.perform([self._opening, *(step for step in waiting if isinstance(step, Step))])
            opened = next(reports)
            for report in reports if opened.status == "ok" else [_failure_to_start(opened)]:
                while isinstance(settled := waiting.popleft(), Report):
                    yield settled
                report.predates = lacks_new_kernel(report.message, self.build().version)
                yield report

    def time(self, slots: Sequence[Slot]) -> list[float]:
        if not slots:
            return []
        jobs = list(dict.fromkeys(slot.job for slot in slots))
        keeps = []
        for job in jobs:
            if isinstance(step := self._prepare("keep", job), Report):
                raise TimingFailed(step, job)
            keeps.append(step)
        pins = [Step("pin", START_TIMEOUT)] if self.pinned and all(job.threads == 1 for job in jobs) else []
        samples = [Step("sample", slot.job.timeout, [jobs.index(slot.job), slot.repeats]) for slot in slots]
        # Pinning comes first, since threads inherit it.
        reports = list(self._launcher.perform([*pins, self._opening, *keeps, *samples]))
        owners = [*[jobs[0]] * (len(pins) + 1), *jobs, *(slot.job for slot in slots)]
        for report, job in zip(reports, owners, strict=True):
            if report.status != "ok":
                raise TimingFailed(_failure_to_start(report) if report.stage == "start" else report, job)
        taken = zip(reports[-len(slots) :], slots, strict=True)
        return [report.measures["seconds"] / slot.repeats for report, slot in taken]

    def can_time_for(self, other: Executor) -> bool:
        """A job carries its variant, so one launch serves all the variants of a release."""
        if not isinstance(other, RunnerExecutor):
            return False
        return (other.device, other.build(), other._opening) == (self.device, self.build(), self._opening)

    def misbehave(self, fault: str, timeout: float) -> Report:
        *_, report = self._launcher.perform([self._opening, Step("misbehave", timeout, [fault])])
        return report

    def close(self) -> None:
        if "_launcher" in vars(self):
            self._launcher.close()

    def _prepare(self, tag: str, job: Job) -> Step | Report:
        """The job's step, or its report if it cannot even be sent."""
        version = self.build().version
        try:
            check_model(job.model)
            return job_step(tag, job, version, self._installed.plugins)
        except Missing as missing:
            return Report("unavailable", "load", str(missing))
        except (BadInput, ValueError, TypeError) as error:
            return Report("error", "load", str(error), bad_input=isinstance(error, BadInput))


def _failure_to_start(report: Report) -> Report:
    """No model had been loaded, so the runtime is not to be blamed for this one."""
    return Report("error", "start", f"The runner did not start. {report.message}", log=report.log)
