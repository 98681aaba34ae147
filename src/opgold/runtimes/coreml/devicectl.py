"""Calls Xcode's devicectl, for the host and for the worker that drives Core ML on a device."""

from __future__ import annotations

import json
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

_COPY_TIMEOUT = 900.0
_NO_SUCH_FILE = "Failed to retrieve the file node"
_GRACE = 5.0  # seconds for devicectl to pass a signal on to the app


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


def call(command: str, arguments: Sequence[str | Path] = (), timeout: float = 60.0) -> Answer:
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile() as output:
        result, timed_out = Path(scratch, "result.json"), False
        # Options come first: whatever follows an app's identifier is for the app.
        line = ["xcrun", "devicectl", *command.split(), "--json-output", str(result), *map(str, arguments)]
        process = subprocess.Popen(line, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        try:
            process.wait(timeout)
        except subprocess.TimeoutExpired:
            timed_out = True
        finally:
            _stop(process)
        output.seek(0)
        return Answer(_read(result), output.read().decode(errors="replace"), timed_out)


def result_of(command: str, arguments: Sequence[str | Path] = (), timeout: float = 60.0) -> Any:
    answer = call(command, arguments, timeout)
    if answer.failure:
        raise DevicectlFailed(answer.failure)
    return answer.document.get("result", {})


def is_running(device: str, process: int) -> bool:
    processes = result_of("device info processes", ["--device", device])["runningProcesses"]
    return any(each.get("processIdentifier") == process for each in processes)


@dataclass(frozen=True)
class Container:
    """An app's own files on a device."""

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

    def _copy(self, direction: str, source: str | Path, destination: str | Path) -> None:
        domain = ["--user", "mobile", "--domain-type", "appDataContainer", "--domain-identifier", self.bundle]
        ends = ["--source", str(source), "--destination", str(destination)]
        result_of(f"device copy {direction}", ["--device", self.device, *domain, *ends], _COPY_TIMEOUT)


def _stop(process: subprocess.Popen[bytes]) -> None:
    process.terminate()
    try:
        process.wait(_GRACE)
    except subprocess.TimeoutExpired:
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
