"""Calls Xcode's devicectl, for the host and for the worker that drives Core ML on a device."""

from __future__ import annotations

import json
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from opgold.worker import transcript

_COPY_TIMEOUT = 900.0
_NO_SUCH_FILE = "Failed to retrieve the file node"
_GRACE = 5.0  # seconds for devicectl to pass a signal on to the app
# Any call may fail in passing, and a run makes hundreds. These are the seconds before each new attempt.
PAUSES = (0.05, 0.1, 0.2, 0.5, 1.0, 2.0, 2.0, 2.0, 2.0)
_MOST_STALLS = 2
_MOST_UNANSWERED = 3
# devicectl's words for what another attempt would not cure.
LOCKED = "could not be, unlocked"
NO_DEVELOPER_MODE = "developer mode is disabled"
UNTRUSTED = "explicitly trusted by the user"
FULL = "no space left"
_LASTING = (LOCKED, NO_DEVELOPER_MODE, UNTRUSTED, FULL, _NO_SUCH_FILE.lower())


class DevicectlFailed(Exception):
    """Its message is devicectl's own."""


@dataclass(frozen=True)
class Answer:
    document: dict[str, Any]
    output: str
    timed_out: bool

    @property
    def failure(self) -> str | None:
        """The result file decides, since the exit status may be the launched app's."""
        if self.timed_out:
            return "devicectl gave no answer in time"
        if self.document.get("info", {}).get("outcome") == "success":
            return None
        words = " ".join(dict.fromkeys(_sentences(self.document.get("error"))))
        return words or self.output.strip()[-1000:] or "devicectl gave no reason"


def call(
    command: str,
    arguments: Sequence[str | Path] = (),
    timeout: float = 60.0,
    extension: Callable[[], float] = lambda: 0.0,
) -> Answer:
    """One attempt. When its time is up, `extension` says how many more seconds it gets."""
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile() as output:
        result = Path(scratch, "result.json")
        # Options come first: whatever follows an app's identifier is for the app.
        line = ["xcrun", "devicectl", *command.split(), "--json-output", str(result), *map(str, arguments)]
        process = subprocess.Popen(line, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        try:
            timed_out = not (_ends(process, timeout) or _ends(process, extension()))
        finally:
            _stop(process)
        output.seek(0)
        answer = Answer(_read(result), output.read().decode(errors="replace"), timed_out)
    failed = bool(answer.failure) and _NO_SUCH_FILE not in str(answer.failure)  # which is an answer to a question
    document = json.dumps(answer.document, ensure_ascii=False)
    ending = "no answer in time" if timed_out else f"status {process.returncode}"
    transcript.note(line, ending, failed=failed, output=answer.output, result=document)
    return answer


def attempts(device: str | None, attempt: Callable[[], Answer]) -> Iterator[Answer]:
    """The answers to one call, which is made again while it fails, its device answers, and there is hope."""
    stalls = unanswered = 0
    for pause in (*PAUSES, None):
        yield (answer := attempt())
        stalls += answer.timed_out
        lasting = any(words in (answer.failure or "").lower() for words in _LASTING)
        if not answer.failure or lasting or stalls == _MOST_STALLS or pause is None:
            return
        time.sleep(pause)
        answers = device and not call("device info lockState", ["--device", device], 15).failure
        unanswered = 0 if answers else unanswered + 1
        if unanswered == _MOST_UNANSWERED:
            return


def result_of(command: str, device: str | None, arguments: Sequence[str | Path] = (), timeout: float = 60.0) -> Any:
    address = ["--device", device] if device else []
    *_, answer = attempts(device, lambda: call(command, [*address, *arguments], timeout))
    if answer.failure:
        raise DevicectlFailed(answer.failure)
    return answer.document.get("result", {})


def is_running(device: str, process: int) -> bool:
    processes = result_of("device info processes", device)["runningProcesses"]
    return any(each.get("processIdentifier") == process for each in processes)


@dataclass(frozen=True)
class Container:
    """An app's own files on a device. A folder that `put` has to make belongs to root, and the app cannot change it."""

    device: str
    bundle: str

    def put(self, source: Path, destination: str) -> None:
        self._copy("to", source.resolve(), destination)

    def get(self, source: str, destination: Path) -> bool:
        """False if there is no such file."""
        try:
            self._copy("from", source, destination.resolve())
        except DevicectlFailed as failure:
            if _NO_SUCH_FILE in str(failure):
                return False
            raise
        return True

    def names_in(self, folder: str) -> set[str]:
        """Of all that lies in a folder that exists. Deeper entries may be among them."""
        listing = result_of("device info files", self.device, [*self._domain, "--subdirectory", folder])
        return {entry["name"].rstrip("/").rpartition("/")[2] for entry in listing.get("files", ())}

    @property
    def _domain(self) -> list[str]:
        return ["--domain-type", "appDataContainer", "--domain-identifier", self.bundle]

    def _copy(self, direction: str, source: str | Path, destination: str | Path) -> None:
        ends = ["--source", str(source), "--destination", str(destination)]
        result_of(f"device copy {direction}", self.device, ["--user", "mobile", *self._domain, *ends], _COPY_TIMEOUT)


def _ends(process: subprocess.Popen[bytes], timeout: float) -> bool:
    try:
        process.wait(timeout)
    except subprocess.TimeoutExpired:
        return False
    return True


def _stop(process: subprocess.Popen[bytes]) -> None:
    process.terminate()
    if not _ends(process, _GRACE):
        process.kill()
        process.wait()


def _read(path: Path) -> dict[str, Any]:
    try:
        document = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return document if isinstance(document, dict) else {}


def _sentences(error: Any) -> Iterator[str]:
    """An error's descriptions and reasons, then those of the errors beneath it, where the cause usually is."""
    if isinstance(error, dict):
        for key, value in error.items():
            if key.startswith("NSLocalized") and isinstance(value, dict) and "string" in value:
                yield str(value["string"])
            else:
                yield from _sentences(value)
