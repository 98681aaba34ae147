"""ONNX Runtime on an iPad or iPhone: the C runner inside opgold's app, reached through devicectl."""

import re
import signal
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from opgold.devices.apple.tether import KILLED, Tether
from opgold.devices.apple.xcode import App
from opgold.devices.base import Slot, TimingFailed
from opgold.devices.native.executor import RunnerExecutor
from opgold.devices.native.transport import Ending, Transport
from opgold.errors import OpgoldError
from opgold.runtimes.coreml import devicectl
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

    def send(self, folder: Path) -> None:
        with self._tether.using(self._app, "copy the jobs to the device"):
            self._container.put(folder, f"{_WORK}/{folder.name}")

    def launch(self, name: str, timeout: float) -> Ending:
        tether, discarded, self._discarded = self._tether, self._discarded, []
        arguments = [*tether.address, "--console", "--terminate-existing", self._app.bundle, name, *discarded]
        with tether.using(self._app, "launch the app"):
            answer = devicectl.call("device process launch", arguments, timeout)
        echo, console = bytes.fromhex("".join(_ECHO.findall(answer.output))), _ECHO.sub("", answer.output)
        status = None if answer.timed_out else _status_in(console)
        if status is None and answer.failure:  # the runner keeps its own time limits, so silence is the device's fault
            words = _ECHO.sub("", answer.failure)
            return Ending(echo=echo, lost=tether.diagnose("stay with the app until it ends", words))
        return Ending(status, tether.device.say(KILLED) if status == -signal.SIGKILL else console, echo=echo)

    def fetch(self, path: str) -> bytes | None:
        with self._tether.using(self._app, "read the results"), tempfile.TemporaryDirectory() as scratch:
            copy = Path(scratch, "copy")
            return copy.read_bytes() if self._container.get(f"{_WORK}/{path}", copy) else None

    def discard(self, name: str) -> None:
        self._discarded.append(name)

    def close(self) -> None:
        if self._discarded:
            with suppress(OpgoldError):
                self.launch(_NO_JOBS, 60)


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


def _status_in(console: str) -> int | None:
    if signalled := _SIGNALLED.search(console):
        return -int(signalled[1])
    exited = _EXITED.search(console)
    return int(exited[1]) if exited else None
