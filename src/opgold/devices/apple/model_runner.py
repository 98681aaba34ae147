"""Core ML on an iPad or iPhone: keeps Apple's ModelRunner app running for the worker that speaks to it.

If the app dies or hangs, the job is run once more, and only a repeat counts against Core ML. The app keeps every model
that it is sent, so it is uninstalled after a run, unless it is the team's only app there: iOS would then ask for the
user's trust again.
"""

import re
import shutil
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from opgold.devices.apple.tether import KILLED, START_TIMEOUT, Tether
from opgold.devices.apple.xcode import App, Project
from opgold.devices.base import UNKNOWN_CAUSE, Build, Notify, Slot, TimingFailed
from opgold.devices.checkup import NotChecked
from opgold.devices.native.cache import digest
from opgold.devices.worker_executor import WorkerExecutor
from opgold.errors import OpgoldError, Unavailable
from opgold.runtimes.coreml.devicectl import Container, is_running, result_of
from opgold.suite.target import Runtime
from opgold.worker.job import Job, Report

_CALL_TIMEOUT = 60.0
_SERVICE = "Documents/modelrunnerd"
_MESSAGES = f"{_SERVICE}/requests/messages"
_REQUEST_ID = re.compile(r"[0-9a-f-]{36}")


class ModelRunnerExecutor(WorkerExecutor):
    pinned = False

    def __init__(self, runtime: Runtime, tether: Tether, notify: Notify) -> None:
        super().__init__(replace(runtime, chosen_variant="remote"), notify)
        self._tether = tether
        self._app_process: int | None = None
        self._must_end = False  # whether the next launch ends the app first

    def build(self) -> Build:
        build = super().build()
        return Build(build.version, {**build.facts, "app": self.app.path.stem})

    def run(self, jobs: Sequence[Job]) -> Iterator[Report]:
        for job in jobs:
            report = self._run(job)
            # An app that the user closed or left looks just the same, so only a repeat pins these on the model.
            stopped = report.status in ("crash", "timeout") and report.stage != "convert"
            yield self._killed(report) if stopped and self._run(job).status != report.status else report

    def start(self, job: Job) -> None:
        """Never early: the app has to be brought to the front first."""

    def time(self, slots: Sequence[Slot]) -> list[float]:
        with self._in_front():
            try:
                # The device times each prediction itself, and a repeat would cost a round trip over the cable.
                return super().time([replace(slot, repeats=1) for slot in slots])
            except TimingFailed as failure:
                if self._app_died(failure.report):
                    raise TimingFailed(self._killed(failure.report), failure.job) from None
                raise

    def unload(self) -> None:
        if self._loaded:
            with self._in_front():
                super().unload()

    def restart(self) -> None:
        """The model runs in the app, which a new worker would not renew. Only the model is loaded afresh."""
        self.unload()

    def relaunch(self) -> None:
        self._must_end = True

    def misbehave(self, fault: str, timeout: float) -> Report:
        raise NotChecked("ModelRunner is Apple's app, and cannot be made to fail on purpose")

    def close(self) -> None:
        super().close()
        if self._app_process is not None:
            self._app_process = None
            self._tether.remove(self.app)  # it keeps every model that it was sent

    @cached_property
    def app(self) -> App:
        sources = Path(self._action("model_runner", {}))

        def write(folder: Path) -> Path:
            return shutil.copytree(sources, folder) / "ModelRunner.xcworkspace"

        files = sorted(path for path in sources.rglob("*") if path.is_file())
        return self._tether.build(Project("modelrunner", digest(files), write))

    def _run(self, job: Job) -> Report:
        with self._in_front():
            (report,) = super().run([job])
            if not self._app_died(report):
                return report
        message = f"ModelRunner died in {report.stage}. Xcode's Devices window has the crash log"
        return Report("crash", report.stage, message, signal=UNKNOWN_CAUSE)

    @contextmanager
    def _in_front(self) -> Iterator[None]:
        """Launching an app that runs brings it to the front, where the C runner's app may have been since."""
        tether, app, device = self._tether, self.app, self._tether.device
        with tether.using(app, "run ModelRunner"):
            container, known = Container(device.identifier, app.bundle), self._app_process
            if self._must_end or known is None or not is_running(device.identifier, known):
                _blank_old_requests(container)
            afresh = ["--terminate-existing"] if self._must_end else []
            launched = result_of("device process launch", device.identifier, [*afresh, app.bundle])
            process, self._must_end = launched["process"]["processIdentifier"], False
            if process != known:
                self._await_folders(container)
                if self._loaded:
                    super().close()  # the models that were loaded for timing went with the old app
            self._app_process = process
            names = {"name": device.name, "kind": device.kind, "identifier": device.identifier, "udid": device.udid}
            self._action("attach", {**names, "ios": list(device.ios), "bundle": app.bundle, "process": process})
            yield

    def _await_folders(self, container: Container) -> None:
        """A request that came first would have devicectl make them, and the app could then never answer."""
        deadline = time.monotonic() + START_TIMEOUT
        while not _has_folders(container):
            if time.monotonic() > deadline:
                raise self._tether.never_started(START_TIMEOUT)
            time.sleep(0.1)

    def _app_died(self, report: Report) -> bool:
        """Raises `DeviceLost` if the failure in this report was the device's."""
        if report.status not in ("error", "timeout") or report.stage == "convert":
            return False
        assert self._app_process is not None
        self._tether.check()
        self._must_end = report.status == "timeout"
        return not is_running(self._tether.device.identifier, self._app_process)

    def _action(self, name: str, arguments: Mapping[str, Any]) -> Any:
        report = self.call(name, arguments, _CALL_TIMEOUT)
        if report.status != "ok":
            raise (Unavailable if report.status == "unavailable" else OpgoldError)(report.message)
        return report.details["answer"]

    def _killed(self, report: Report) -> Report:
        return Report("error", report.stage, self._tether.device.say(KILLED))


def _has_folders(container: Container) -> bool:
    """The app makes the one for its responses last."""
    return "modelrunnerd" in container.names_in("Documents") and "responses" in container.names_in(_SERVICE)


def _blank_old_requests(container: Container) -> None:
    """At its start the app answers every request that it finds, the one that killed it too.

    Neither it nor devicectl can delete them, but it passes over one that it cannot decode.
    """
    requests = list(filter(_REQUEST_ID.fullmatch, container.names_in(_MESSAGES))) if _has_folders(container) else []
    if requests:
        with tempfile.TemporaryDirectory() as blanks:
            for request in requests:
                Path(blanks, request).mkdir()
                Path(blanks, request, "message.json").write_text("{}")
            container.put(Path(blanks), _MESSAGES)
