"""Checks of the way to a runtime and back: the worker or the runner, and all that lies between it and the host."""

import hashlib
from functools import cached_property

import numpy as np

from opgold.devices.base import UNKNOWN_CAUSE
from opgold.devices.checkup import NotChecked
from opgold.doctor import models
from opgold.doctor.log import Log
from opgold.doctor.running import TELL_US, run_case
from opgold.engine.connections import Connection
from opgold.engine.core import Engine
from opgold.engine.run import Run
from opgold.errors import OpgoldError
from opgold.sources.tests import Checking
from opgold.suite.placement import share_taken
from opgold.worker.job import Job, Tensors

LAUNCHES = 20
_TEN_MEGABYTES = 10 << 20
_SECONDS_TO_HANG = 2.0
_SECONDS_TO_DIE = 60.0
# How each deliberate fault must be reported: its outcome, and its signal.
FAULTS = {"exit": ("crash", "exit 7"), "crash": ("crash", "SIGSEGV"), "hang": ("timeout", None)}


class Link:
    def __init__(self, engine: Engine, connection: Connection, log: Log) -> None:
        self._engine, self._target, self._executor, self._log = engine, connection.target, connection.executor, log
        self.name = connection.target.runtime.label

    def round_trip(self) -> str:
        dtype = self._small_job.inputs["x"].dtype
        run = self._negate((1, _TEN_MEGABYTES // dtype.itemsize // 512**2, 512, 512), dtype)
        assert run.job
        wanted, found = _sha256(-run.job.inputs["x"]), _sha256(run.outputs.get("y", ()))
        if found != wanted:
            raise OpgoldError(
                f"10 MB came back changed: SHA-256 {found}, not {wanted}. Restart the device and, if it has a cable, "
                "try another cable and port. Trust no result from it until this holds."
            )
        return f"10 MB there and back, SHA-256 {found}"

    def launches(self) -> str:
        job, failed_before = self._small_job, self._log.failed_commands()
        for launch in range(1, LAUNCHES + 1):
            try:
                self._executor.relaunch()
                self._answer(job)
            except NotChecked:
                raise
            except OpgoldError as failure:
                raise OpgoldError(f"Launch {launch} of {LAUNCHES} failed. {failure}") from None
        failed = self._log.failed_commands() - failed_before
        return f"{LAUNCHES} in a row" + (f"; commands that failed in passing: {failed}" if failed else "")

    def fault(self, kind: str) -> str:
        report = self._executor.misbehave(kind, _SECONDS_TO_HANG if kind == "hang" else _SECONDS_TO_DIE)
        outcome, signal = FAULTS[kind]
        untold = kind == "exit" and report.signal == UNKNOWN_CAUSE  # not every device gives an exit status back
        told = _told(report.status, report.signal)
        if (report.status, report.stage) != (outcome, "run") or not (report.signal == signal or untold):
            raise OpgoldError(
                f"A deliberate {kind} was taken for {told} in {report.stage}, and not for {_told(outcome, signal)} "
                f"in run. {report.message} Failures here would be misreported. {TELL_US}"
            )
        self._answer(self._small_job)
        return f"reported as {told}, and the next job ran"

    @cached_property
    def _small_job(self) -> Job:
        """An accelerator may round any float32, as Qualcomm's does 1742 to 1742.0001. It leaves float64 to the CPU."""
        run = self._negate((1, 4), np.dtype(np.float32))
        assert run.job
        if run.placement and share_taken(run.placement) != "none" and not _is_negation(run.outputs, run.job):
            run = self._negate((1, 4), np.dtype(np.float64))
        assert run.job
        return run.job

    def _negate(self, shape: tuple[int, ...], dtype: np.dtype) -> Run:
        return run_case(self._engine, models.negation(shape, dtype), self._target, Checking.NONE)

    def _answer(self, job: Job) -> None:
        (report,) = self._executor.run([job])
        if report.status != "ok":
            raise OpgoldError(f"A small job ended as `{report.status}`: {report.message.rstrip('.')}. {TELL_US}")
        if not _is_negation(report.outputs, job):
            raise OpgoldError(f"A small job came back with the wrong numbers. {TELL_US}")


def _is_negation(outputs: Tensors, job: Job) -> bool:
    return np.array_equal(outputs.get("y", ()), -job.inputs["x"])


def _told(outcome: str, signal: str | None) -> str:
    return f"`{outcome}`" + (f" ({signal})" if signal else "")


def _sha256(tensor: object) -> str:
    return hashlib.sha256(np.asarray(tensor).tobytes()).hexdigest()[:16]
