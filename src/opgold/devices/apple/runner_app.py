"""ONNX Runtime on an iPad or iPhone: the C runner inside opgold's app, reached through devicectl.

A batch of jobs is one file copied to Documents, one launch and one copy back. The folders that devicectl makes belong
to root, so the app writes only in those that it made itself. It repeats the first megabyte of its reply on the console,
so that finished results outlive a pulled cable.
"""

import os
import re
import shutil
import signal
import tempfile
import uuid
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from opgold.devices.apple.tether import KILLED, START_TIMEOUT, Tether
from opgold.devices.apple.xcode import App
from opgold.devices.base import Slot, TimingFailed
from opgold.devices.native.executor import RunnerExecutor
from opgold.devices.native.records import read_records, record
from opgold.devices.native.transport import Ending, Transport
from opgold.errors import OpgoldError
from opgold.files import explained
from opgold.runtimes.coreml import devicectl
from opgold.runtimes.coreml.devicectl import Answer, DevicectlFailed
from opgold.worker.job import Job, Report

_WORK = "Documents"
_NO_JOBS = "none"  # in place of a folder's name, for a launch that only tidies
_ECHO = re.compile(r"^opgold-echo:((?:[0-9a-f]{2})*).*\n?", re.MULTILINE)
_EXITED = re.compile(r"The app terminated with the exit code (\d+)")
_SIGNALLED = re.compile(r"App terminated due to signal (\d+)")


class AppTransport(Transport):
    listens = True

    def __init__(self, tether: Tether, app: App) -> None:
        self._tether, self._app = tether, app
        self._container = devicectl.Container(tether.device.identifier, app.bundle)
        self._discarded: list[str] = []  # devicectl cannot delete, so the app does at its next launch
        self._started = False  # whether the last attempt at a launch was seen to have started

    def send(self, folder: Path) -> None:
        """As one file, since the app could not write in a folder that devicectl had made."""
        with explained("write", Path(tempfile.gettempdir())), tempfile.TemporaryDirectory() as scratch:
            _pack(folder, parcel := Path(scratch, f"{folder.name}.parcel"))
            with self._tether.using(self._app, "copy the jobs to the device"):
                self._container.put(parcel, f"{_WORK}/{parcel.name}")

    def launch(self, name: str, timeout: float) -> Ending:
        """A launch that devicectl calls failed may have run, so its reply is fetched before it is made again."""
        tether, finished = self._tether, b""
        with tether.using(self._app, "launch the app"):
            discarded, self._discarded = self._discarded, []
            for answer in devicectl.attempts(tether.device.identifier, lambda: self._attempt(name, discarded, timeout)):
                echo, console = bytes.fromhex("".join(_ECHO.findall(answer.output))), _ECHO.sub("", answer.output)
                status = None if answer.timed_out else _status_in(console)
                if status == -signal.SIGKILL:
                    console = tether.device.say(KILLED)
                if status is not None or not answer.failure:
                    return Ending(status, console, echo=echo)
                reply = self._read_if_there(f"{name}/reply") or b""
                if _has_ended(reply):
                    return Ending(None, console, echo=reply)
                finished = max(finished, echo, reply, key=len)
                if answer.timed_out and self._started:
                    break  # the runner keeps its own time limits, so this silence is the device's fault
        if answer.timed_out and not self._started:
            return Ending(echo=finished, lost=tether.never_started(START_TIMEOUT))
        words = _ECHO.sub("", answer.failure or "")
        return Ending(echo=finished, lost=tether.diagnose("stay with the app until it ends", words))

    def fetch(self, path: str) -> bytes | None:
        with self._tether.using(self._app, "read the results"):
            return self._read(path)

    def discard(self, name: str) -> None:
        self._discarded += [name, f"{name}.parcel"]

    def close(self) -> None:
        if self._discarded:
            with suppress(OpgoldError):
                self.launch(_NO_JOBS, 0)

    def _attempt(self, name: str, discarded: Sequence[str], timeout: float) -> Answer:
        """An app that never becomes active would hold the host for all its jobs' limits. So it must show that it has.

        The sign is a file, since devicectl may hold the console's lines back. Only a long launch is asked for it.
        """
        sign_of_life, self._started = f"started-{uuid.uuid4().hex[:8]}", False

        def extension() -> float:
            self._started = self._read_if_there(f"{name}/{sign_of_life}") is not None
            return timeout if self._started else 0

        options = ["--device", self._tether.device.identifier, "--console", "--terminate-existing"]
        arguments = [*options, self._app.bundle, name, sign_of_life, *discarded]
        return devicectl.call("device process launch", arguments, START_TIMEOUT, extension)

    def _read(self, path: str) -> bytes | None:
        with tempfile.TemporaryDirectory() as scratch:
            copy = Path(scratch, "copy")
            return copy.read_bytes() if self._container.get(f"{_WORK}/{path}", copy) else None

    def _read_if_there(self, path: str) -> bytes | None:
        """None also when the device is not there."""
        with suppress(DevicectlFailed):
            return self._read(path)
        return None


class AppExecutor(RunnerExecutor):
    """A kill from outside is no crash of the runtime's: the user, the lock screen or iOS's memory limit did it."""

    def run(self, jobs: Sequence[Job]) -> Iterator[Report]:
        return map(self._excused, super().run(jobs))

    def time(self, slots: Sequence[Slot]) -> list[float]:
        try:
            return super().time(slots)
        except TimingFailed as failure:
            raise TimingFailed(self._excused(failure.report), failure.job) from None

    def _excused(self, report: Report) -> Report:
        if report.signal != signal.SIGKILL.name:
            return report
        return Report("error", report.stage, KILLED.format(name=self.device), log=report.log)


def _pack(folder: Path, parcel: Path) -> None:
    """For app/unpack.c. Each file is streamed, as a model may be large."""
    with parcel.open("wb") as packed:
        for path in sorted(filter(Path.is_file, folder.rglob("*"))):
            name = os.fsencode(path.relative_to(folder))
            packed.write(b"file %d:%b %d:" % (len(name), name, path.stat().st_size))
            with path.open("rb") as file:
                shutil.copyfileobj(file, packed)
            packed.write(b"\n")
        packed.write(record("end"))


def _has_ended(reply: bytes) -> bool:
    header = next(read_records(reply), None)
    return header is not None and header.text(1).strip() != "running"


def _status_in(console: str) -> int | None:
    if signalled := _SIGNALLED.search(console):
        return -int(signalled[1])
    exited = _EXITED.search(console)
    return int(exited[1]) if exited else None
