"""Runs jobs in a long-lived Python worker, and replaces it when it dies."""

import atexit
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from opgold.devices import environments
from opgold.devices.base import Build, Executor, Notify, Slot, TimingFailed
from opgold.devices.process import WorkerProcess
from opgold.devices.supervisor import START_TIMEOUT, Supervisor
from opgold.errors import OpgoldError, Unavailable
from opgold.suite.target import DEFAULT_RUNTIME, Runtime
from opgold.worker.job import Job, Report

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
        self._worker = Supervisor(
            str(runtime),
            self._launch,
            cure=lambda: environments.cure_for(runtime),
            confirm=lambda version: environments.confirm_release(runtime, version),
        )
        self._loaded: list[Job] = []
        self._resources = ExitStack()

    def build(self) -> Build:
        if self._worker.build is None:
            self._worker.ready()
        assert self._worker.build
        return self._worker.build

    def run(self, jobs: Sequence[Job]) -> Iterator[Report]:
        """The first job is sent at once, so the runtime works even before its report is asked for."""
        first, *rest = jobs
        return chain(self._sent(first), (report for job in rest for report in self._sent(job)))

    def time(self, slots: Sequence[Slot]) -> list[float]:
        seconds = []
        for slot in slots:
            self._worker.ready()
            if slot.job not in self._loaded:
                self._timed({"do": "warm", "key": len(self._loaded), "job": slot.job}, slot.job)
                self._loaded.append(slot.job)
            request = {"do": "sample", "key": self._loaded.index(slot.job), "repeats": slot.repeats, "core": slot.core}
            seconds.append(self._timed(request, slot.job).measures["seconds"])
        return seconds

    def call(self, action: str, arguments: Mapping[str, Any], timeout: float) -> Report:
        request = {"do": "call", "action": action, "arguments": dict(arguments)}
        return replace(self._worker.ready().request(request, timeout), startup_log=self._worker.startup_log)

    def unload(self) -> None:
        if self._loaded and self._worker.alive:
            self._worker.ready().request({"do": "unload"}, START_TIMEOUT)
        self._loaded.clear()

    def restart(self) -> None:
        self._worker.close()
        self._worker.ready()

    def relaunch(self) -> None:
        self.restart()

    def misbehave(self, fault: str, timeout: float) -> Report:
        return self._worker.ready().request({"do": "misbehave", "fault": fault}, timeout)

    def interpreter(self) -> list[str]:
        """The command that starts the Python which has this release."""
        self._python = self._python or self._find_interpreter()
        return self._python

    def interrupt(self) -> None:
        self._worker.interrupt()

    def close(self) -> None:
        self._worker.close()
        self._resources.close()
        self._python = []

    def _sent(self, job: Job) -> Iterator[Report]:
        process = self._worker.ready()
        process.send({"do": "run", "job": job})

        def awaited() -> Iterator[Report]:
            yield replace(process.report(job.timeout), startup_log=self._worker.startup_log)

        return awaited()

    def _timed(self, request: Mapping[str, Any], job: Job) -> Report:
        report = self._worker.ready().request(request, job.timeout, stage="time")
        if report.status != "ok":
            raise TimingFailed(report, job)
        return report

    def _launch(self) -> WorkerProcess:
        self._loaded.clear()
        return _SPARES.pop(self.runtime, None) or _new_worker(self.interpreter(), self.runtime)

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
