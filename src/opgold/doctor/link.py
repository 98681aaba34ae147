"""Checks of the way to a runtime and back: the worker or the runner, and all that lies between it and the host."""

import hashlib

import numpy as np

from opgold.devices.base import UNKNOWN_CAUSE, Executor
from opgold.devices.checkup import NotChecked
from opgold.doctor import models
from opgold.doctor.log import Log
from opgold.doctor.running import TELL_US, run_case
from opgold.engine.core import Engine
from opgold.errors import OpgoldError
from opgold.sources.tests import Checking
from opgold.suite.target import Target
from opgold.worker.job import Job

LAUNCHES = 20
_TEN_MEGABYTES = (1, 10, 512, 512)  # of float32
_SECONDS_TO_HANG = 2.0
_SECONDS_TO_DIE = 60.0
# How each deliberate fault must be reported: its outcome, and its signal.
FAULTS = {"exit": ("crash", "exit 7"), "crash": ("crash", "SIGSEGV"), "hang": ("timeout", None)}


def round_trip(engine: Engine, target: Target) -> str:
    case = models.negation(*_TEN_MEGABYTES)
    back = run_case(engine, case, target, Checking.NONE).outputs.get("y", ())
    wanted, found = _sha256(-case.inputs["x"]), _sha256(back)
    if found != wanted:
        raise OpgoldError(
            f"10 MB came back changed: SHA-256 {found}, not {wanted}. Try another cable and port, and restart the "
            "device. Trust no result from it until this holds."
        )
    return f"10 MB there and back, SHA-256 {found}"


def launches(engine: Engine, target: Target, log: Log) -> str:
    job, executor = _small_job(engine, target), engine.connect(target).executor
    failed_before = log.failed_commands()
    for launch in range(1, LAUNCHES + 1):
        try:
            executor.relaunch()
            _answer(executor, job)
        except NotChecked:
            raise
        except OpgoldError as failure:
            raise OpgoldError(f"Launch {launch} of {LAUNCHES} failed. {failure}") from None
    failed = log.failed_commands() - failed_before
    return f"{LAUNCHES} in a row" + (f"; commands that failed in passing: {failed}" if failed else "")


def fault(engine: Engine, target: Target, kind: str) -> str:
    executor = engine.connect(target).executor
    report = executor.misbehave(kind, _SECONDS_TO_HANG if kind == "hang" else _SECONDS_TO_DIE)
    outcome, signal = FAULTS[kind]
    untold = kind == "exit" and report.signal == UNKNOWN_CAUSE  # an exit status does not come back from every device
    if (report.status, report.stage) != (outcome, "run") or not (report.signal == signal or untold):
        raise OpgoldError(
            f"A deliberate {kind} was taken for {_told(report.status, report.signal)} in {report.stage}, and not for "
            f"{_told(outcome, signal)} in run. {report.message} Failures here would be misreported. {TELL_US}"
        )
    _answer(executor, _small_job(engine, target))
    return f"reported as {_told(report.status, report.signal)}, and the next job ran"


def _small_job(engine: Engine, target: Target) -> Job:
    job = run_case(engine, models.negation(1, 4), target).job
    assert job
    return job


def _answer(executor: Executor, job: Job) -> None:
    (report,) = executor.run([job])
    if report.status != "ok":
        raise OpgoldError(f"A small job ended as `{report.status}`: {report.message.rstrip('.')}. {TELL_US}")
    if not np.array_equal(report.outputs.get("y", ()), -job.inputs["x"]):
        raise OpgoldError(f"A small job came back with the wrong numbers. {TELL_US}")


def _told(outcome: str, signal: str | None) -> str:
    return f"`{outcome}`" + (f" ({signal})" if signal else "")


def _sha256(tensor: object) -> str:
    return hashlib.sha256(np.asarray(tensor).tobytes()).hexdigest()[:16]
