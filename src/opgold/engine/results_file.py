"""The JSON Lines file that a run's results are written to."""

import fcntl
import json
import os
import platform
import re
import stat
import uuid
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from opgold.errors import BadInput
from opgold.files import explained

FORMAT = 1
UNKNOWN_PLAN = 0  # as `planned`, until the last record gives the number
_RECORD_START = re.compile(rb'\{"format": \d+, "case": ')


def new_run_id() -> str:
    """Sorts by time, and is unique across machines."""
    return f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}-{uuid.uuid4().hex[:8]}"


@cache
def harness_versions() -> dict[str, str]:
    versions = {name: metadata.version(name) for name in ("opgold", "onnx", "numpy")}
    return {**versions, "python": platform.python_version(), "system": f"{platform.system()} {platform.machine()}"}


def is_record(line: bytes) -> bool:
    """The start of a line tells, so a record that was cut short still counts."""
    return bool(_RECORD_START.match(line)) or b'{"format": 1, "case": '.startswith(line)


class ResultsFile:
    """One run's hold on its file. Each record is written at once, so a run that is killed keeps what it had finished.

    Making one only checks and claims the path. Earlier records stay until `begin`.
    """

    def __init__(self, path: Path, run: str | None = None) -> None:
        self.path, self.run, self.count = path, run or new_run_id(), 0
        self._begun, self._planned = False, UNKNOWN_PLAN
        self._last: dict[str, Any] = {}
        self._unsent = b""
        with explained("write", path):
            self._made = [each for each in (path, *path.parents) if not os.path.lexists(each)]
            path.parent.mkdir(parents=True, exist_ok=True)
            standard = _standard_stream(path)
            descriptor = os.dup(standard) if standard else os.open(path, os.O_WRONLY | os.O_CREAT, 0o666)
            self._file = os.fdopen(descriptor, "wb", buffering=0)
            self._is_stream = bool(standard) or not stat.S_ISREG(os.fstat(descriptor).st_mode)
            try:
                self._claim()
            except (BadInput, OSError):
                self._file.close()
                raise

    def begin(self, planned: int | None) -> None:
        """The run starts, and means to write this many records. Calling it again only changes the number."""
        self._planned = planned or self._planned
        if not (self._begun or self._is_stream):
            with explained("write", self.path):
                self._file.truncate(0)
        self._begun = True

    def write(self, record: dict[str, Any]) -> None:
        """A record may bring the run's `planned` with it."""
        self.begin(record.get("planned"))
        time = datetime.now(UTC).isoformat(timespec="milliseconds")
        stamp = {"run": self.run, "planned": self._planned, "time": time, "harness": harness_versions()}
        stamped = {"format": FORMAT, "case": record["case"], **record, **stamp}
        # A stream cannot be rewritten, so a record that may be its last waits for what `close` has to add.
        waits = self._is_stream and self.count + 1 >= self._planned
        due, self._unsent = (self._unsent, _line(stamped)) if waits else (self._unsent + _line(stamped), b"")
        self._send(due)
        self._last, self.count = stamped, self.count + 1

    def close(self, faults: Sequence[str] = ()) -> None:
        """`faults` are what is wrong with the run as a whole, in sentences. They go into its last record."""
        if self._file.closed:
            return
        with self._file:
            if self._last:
                self._end(faults)
            elif not self._begun:
                self._remove_what_was_made()
            if not self._is_stream:
                fcntl.flock(self._file, fcntl.LOCK_UN)  # a forked child would keep it

    def _claim(self) -> None:
        if self._is_stream:
            return
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            free = os.fstat(self._file.fileno()).st_nlink > 0  # its last holder may just have removed it
        except BlockingIOError:
            free = False
        if not free:
            raise BadInput(
                f"Another run is writing {self.path}. Give each run a file of its own; `opgold report` merges them."
            )
        if not _holds_only_results(self.path):
            raise BadInput(
                f"{self.path} is not a results file of opgold's, so it will not be replaced. "
                "Give the results a file of their own, such as results.jsonl."
            )

    def _end(self, faults: Sequence[str]) -> None:
        last = self._last | {"planned": self._planned or self.count} | ({"faults": [*faults]} if faults else {})
        if self._unsent:
            self._send(_line(last))
        elif last != self._last and not self._is_stream:
            # The new line is never the shorter, so it covers the old one.
            self._file.seek(self._last_at)
            self._send(_line(last))

    def _send(self, data: bytes) -> None:
        with explained("write", self.path):
            start = 0 if self._is_stream else self._file.tell()
            while data:
                data = data[self._file.write(data) :]
        self._last_at = start

    def _remove_what_was_made(self) -> None:
        with suppress(OSError):  # another run may have put its file in the same new folder
            for made in self._made:
                (made.unlink if made == self.path else made.rmdir)()


def _line(record: dict[str, Any]) -> bytes:
    return (json.dumps(record) + "\n").encode()


def _standard_stream(path: Path) -> int | None:
    """/dev/stdout may lead to a log that the shell has opened, which is not ours to empty."""
    for descriptor in (1, 2):
        with suppress(OSError):
            if os.path.samestat(path.stat(), os.fstat(descriptor)):
                return descriptor
    return None


def _holds_only_results(path: Path) -> bool:
    with path.open("rb") as file:
        return all(line.isspace() or is_record(line) for line in file)
