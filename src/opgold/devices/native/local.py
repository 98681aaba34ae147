"""The transport for a runner on this machine, started directly or by an emulator."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from opgold.devices.native.transport import Ending, Transport
from opgold.errors import DeviceLost
from opgold.worker import transcript


class LocalTransport(Transport):
    def __init__(self, command: Sequence[str | Path], environment: Mapping[str, str] | None = None) -> None:
        self.command = command
        self.environment = {**os.environ, **(environment or {}), "ORT_DISABLE_TELEMETRY": "1"}
        self._work = tempfile.TemporaryDirectory(prefix="opgold-runner-")
        self.work = Path(self._work.name)

    def send(self, folder: Path) -> None:
        shutil.move(folder, self.work / folder.name)

    def launch(self, name: str, timeout: float) -> Ending:
        command = [*self.command, self.work / name]
        try:
            done = subprocess.run(
                command, stdin=subprocess.DEVNULL, capture_output=True, env=self.environment, timeout=timeout
            )
        except subprocess.TimeoutExpired:
            transcript.note(command, "no end in time")
            return Ending(timed_out=True)
        except OSError as error:
            raise DeviceLost(f"Cannot start {command[0]}: {error.strerror}. Install it again.") from error
        transcript.note(command, f"status {done.returncode}", output=done.stdout, errors=done.stderr)
        return Ending(done.returncode, done.stderr.decode(errors="replace"))

    def fetch(self, path: str) -> bytes | None:
        return (self.work / path).read_bytes() if (self.work / path).is_file() else None

    def discard(self, name: str) -> None:
        shutil.rmtree(self.work / name, ignore_errors=True)

    def close(self) -> None:
        self._work.cleanup()
