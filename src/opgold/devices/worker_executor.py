"""Runs jobs in a long-lived Python worker, and replaces it when it dies."""

import atexit
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from opgold.devices import environments
from opgold.devices.base import Build, Executor, Notify, Slot, TimingFailed
from opgold.devices.process import WorkerProcess
from opgold.errors import OpgoldError, Unavailable
from opgold.suite.target import DEFAULT_RUNTIME, Runtime
from opgold.worker.job import Job, Report

_START_TIMEOUT = 180.0


_SPARES: dict[Runtime, WorkerProcess] = {}


def _new_worker(python: Sequence[str], runtime: Runtime) -> WorkerProcess:
    return WorkerProcess(python, runtime.spec, runtime.variant)


def start_default_worker() -> None:
    """Start the worker that most runs need, so that its imports overlap the host's. The first taker gets it."""
    runtime = Runtime(DEFAULT_RUNTIME)
    if runtime in _SPARES:
        return
    with suppress(OpgoldError):  # the run itself will say what is wrong
        _SPARES[runtime] = _new_worker([sys.executable], runtime)
        atexit.register(_SPARES[runtime].close)


class WorkerExecutor(Executor):
    pinned = sys.platform == "linux"
    long_lived = True

    def __init__(self, runtime: Runtime, notify: Notify) -> None:
        self.runtime, self._notify = runtime, notify
        self._python: list[str] = []
        self._process: WorkerProcess | None = None
        self._build: Build | None = None
        self._startup_log = ""
        self._started: Job | None = None
        self._early: tuple[Job, Report] | None = None
        self._loaded: list[Job] = []
        self._resources = ExitStack()

    def build(self) -> Build:
        if self._build is None:
            self._worker()
        assert self._build
        return self._build

    def run(self, jobs: Sequence[Job]) -> Iterator[Report]:
        for job in jobs:
            self._await_started()
            early, self._early = self._early, None
            if early and early[0] is job:
                yield early[1]
            else:
                self._early = early
                yield self._ask({"do": "run", "job": job}, job.timeout)

    def start(self, job: Job) -> None:
        self._worker().send({"do": "run", "job": job})
        self._started = job

    def time(self, slots: Sequence[Slot]) -> list[float]:
        seconds = []
        for slot in slots:
            self._worker()
            if slot.job not in self._loaded:
                self._timed({"do": "warm", "key": len(self._loaded), "job": slot.job}, slot.job)
                self._loaded.append(slot.job)
            request = {"do": "sample", "key": self._loaded.index(slot.job), "repeats": slot.repeats, "core": slot.core}
            seconds.append(self._timed(request, slot.job).measures["seconds"])
        return seconds

    def call(self, action: str, arguments: Mapping[str, Any], timeout: float) -> Report:
        return self._ask({"do": "call", "action": action, "arguments": dict(arguments)}, timeout)

    def unload(self) -> None:
        if self._loaded and self._process and self._process.alive:
            self._process.request({"do": "unload"}, _START_TIMEOUT)
        self._loaded.clear()

    def restart(self) -> None:
        self._worker().close()
        self._worker()

    def interpreter(self) -> list[str]:
        """The command that starts the Python which has this release."""
        self._python = self._python or self._find_interpreter()
        return self._python

    def interrupt(self) -> None:
        if self._process:
            self._process.interrupt()

    def close(self) -> None:
        self._started = self._early = None
        if self._process:
            self._process.close()
        self._resources.close()
        self._python = []

    def _await_started(self) -> None:
        """A worker does one thing at a time, so a job that was started early is finished before all else."""
        job, self._started = self._started, None
        if job and self._process:
            self._early = job, replace(self._process.report(job.timeout), startup_log=self._startup_log)

    def _ask(self, request: Mapping[str, Any], timeout: float) -> Report:
        report = self._worker().request(request, timeout)
        report.startup_log = self._startup_log
        return report

    def _timed(self, request: Mapping[str, Any], job: Job) -> Report:
        report = self._worker().request(request, job.timeout, stage="time")
        if report.status != "ok":
            raise TimingFailed(report, job)
        return report

    def _worker(self) -> WorkerProcess:
        self._await_started()
        if self._process and self._process.alive:
            return self._process
        if self._process:
            self._process.close()
        self._loaded.clear()
        runtime = self.runtime
        self._process = _SPARES.pop(runtime, None) or _new_worker(self.interpreter(), runtime)
        greeting = self._process.report(_START_TIMEOUT)
        if greeting.status != "ok":
            self._process.close()
            if greeting.status == "unavailable":
                raise Unavailable(greeting.message)
            last_words = "" if greeting.signal is None else " " + greeting.log.strip().rpartition("\n")[2]
            cure = environments.cure_for(runtime)
            raise OpgoldError(f"{runtime} could not be started: {greeting.message}.{last_words} {cure}")
        try:
            environments.confirm_release(runtime, greeting.details["version"])
        except Unavailable:
            self._process.close()
            raise
        self._build, self._startup_log = Build(**greeting.details), greeting.log
        return self._process

    def _find_interpreter(self) -> list[str]:
        runtime = self.runtime
        if runtime.python:
            path = Path(runtime.python).expanduser()
            found = shutil.which(path / "bin" / "python" if path.is_dir() else str(path))
            if not found:
                raise Unavailable(f"{runtime.python} is not a program. After @, give a Python that has {runtime.name}.")
            return [found, "-E"]
        release = environments.release_for(runtime)
        if release is None:
            return [sys.executable]
        return [str(self._resources.enter_context(environments.using(release, self._notify))), "-I"]
