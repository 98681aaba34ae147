"""Keeps one worker alive: starts it when it is wanted, and replaces it when it has died."""

from collections.abc import Callable

from opgold.devices.base import Build
from opgold.devices.process import WorkerProcess
from opgold.errors import OpgoldError, Unavailable
from opgold.worker.job import Report

START_TIMEOUT = 180.0


class Supervisor:
    def __init__(
        self,
        name: str,
        launch: Callable[[], WorkerProcess],
        cure: Callable[[], str] = lambda: "Mend its installation.",
        confirm: Callable[[str], None] = lambda version: None,
    ) -> None:
        """`cure` is for a worker that cannot start. `confirm` raises if it turns out to be the wrong release."""
        self._name, self._launch, self._cure, self._confirm = name, launch, cure, confirm
        self._process: WorkerProcess | None = None
        self._greeted = False
        self.build: Build | None = None
        self.startup_log = ""  # what it printed as it was imported

    @property
    def alive(self) -> bool:
        return self._process is not None and self._process.alive

    def start(self) -> WorkerProcess:
        """Without waiting for it, so that its imports overlap other work."""
        # A signal may have come before the wait for a report, which would then be taken for the next request's.
        if self._process is None or (self._greeted and (self._process.owes_report or not self._process.alive)):
            self.close()
            self._process = self._launch()
        return self._process

    def ready(self) -> WorkerProcess:
        process = self.start()
        if not self._greeted:
            try:
                self._greet(process.report(START_TIMEOUT))
            except BaseException:
                self.close()
                raise
        return process

    def interrupt(self) -> None:
        """From another thread."""
        if process := self._process:
            process.interrupt()

    def close(self) -> None:
        process, self._process, self._greeted = self._process, None, False
        if process:
            process.close()

    def _greet(self, greeting: Report) -> None:
        if greeting.status == "unavailable":
            raise Unavailable(greeting.message)
        if greeting.status != "ok":
            last_words = "" if greeting.signal is None else " " + greeting.log.strip().rpartition("\n")[2]
            raise OpgoldError(f"{self._name} could not be started: {greeting.message}.{last_words} {self._cure()}")
        self._confirm(greeting.details["version"])
        self.build, self.startup_log, self._greeted = Build(**greeting.details), greeting.log, True
