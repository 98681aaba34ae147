"""Progress on the terminal, and results on disk, while a command works."""

import os
import sys
import threading
import time
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Self

from opgold.engine.results import Result
from opgold.engine.results_file import ResultsFile
from opgold.summary import printable

_QUIET_SECONDS = 15.0  # in a log, where there is no bar, say this often that work goes on


class Output:
    """Use as a context manager. Several threads may call it."""

    def __init__(self, results_path: Path | None = None, *, doing: str = "Running") -> None:
        self.results: list[Result] = []
        self._path, self._doing, self._done = results_path, doing, 0
        self._total: int | None = None
        self._file: ResultsFile | None = None
        self._faults: list[str] = []
        self._lock, self._resources, self._finished = threading.RLock(), ExitStack(), threading.Event()
        self._last_word = time.monotonic()
        self._bar = None
        if sys.stderr.isatty():
            from rich.console import Console
            from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

            columns = (TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn())
            console = Console(stderr=True)
            self._bar = Progress(
                *columns, TimeElapsedColumn(), console=console, transient=True, redirect_stdout=os.isatty(1)
            )
            self._task = self._bar.add_task(doing, total=None)

    def __enter__(self) -> Self:
        if self._path:
            self._file = ResultsFile(self._path)
            self._resources.callback(self._file.close, self._faults)
        if self._bar:
            self._resources.enter_context(self._bar)
        else:
            threading.Thread(target=self._keep_talking, daemon=True).start()
            self._resources.callback(self._finished.set)
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind and self._done < (self._total or 0):
            self._faults.append("The run was interrupted.")
        self._resources.close()

    def begin(self, doing: str, total: int) -> None:
        """No usage error can come now, so earlier results may go."""
        self.doing(doing, total)
        if self._file:
            self._file.begin(total)

    def fail(self, faults: Iterable[str]) -> None:
        """Say what is wrong with the run as a whole, and keep that with its results."""
        for fault in faults:
            self.say(fault)
            self._faults.append(fault)

    def exit_status(self, results: Sequence[Result], *, lacking: bool = False) -> int:
        """`lacking`: something that was asked for cannot be had."""
        if lacking or any(result.bad_input for result in results):
            return 2
        return 1 if self._faults or not all(result.verdict.green for result in results) else 0

    def say(self, text: str) -> None:
        with self._lock:
            print(printable(text), flush=True)
            self._last_word = time.monotonic()

    def notify(self, text: str) -> None:
        with self._lock:
            print(printable(f"opgold: {text}"), file=sys.stderr, flush=True)
            self._last_word = time.monotonic()

    def doing(self, what: str, total: int | None = None) -> None:
        self._doing, self._total = printable(what), total or self._total
        if self._bar:
            self._bar.update(self._task, description=self._doing[-60:], total=self._total)

    def add(self, result: Result) -> None:
        with self._lock:
            if self._file:
                self._file.write(result.record())
            self.results.append(replace(result, outputs={}, log=""))
            self.advance()

    def advance(self) -> None:
        """One step is done. A result counts as one."""
        self._done += 1
        if self._bar:
            self._bar.advance(self._task)

    def _keep_talking(self) -> None:
        while not self._finished.wait(1.0):
            if time.monotonic() - self._last_word > _QUIET_SECONDS:
                self.notify(self._doing + (f" ({self._done} of {self._total} done)" if self._total else ""))
