"""The JSON Lines file that a run's results are written to."""

import json
import os
import platform
import uuid
from datetime import UTC, datetime
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from opgold.files import explained

FORMAT = 1


def new_run_id() -> str:
    """Sorts by time, and is unique across machines."""
    return f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}-{uuid.uuid4().hex[:8]}"


@cache
def harness_versions() -> dict[str, str]:
    versions = {name: metadata.version(name) for name in ("opgold", "onnx", "numpy")}
    return {**versions, "python": platform.python_version(), "system": f"{platform.system()} {platform.machine()}"}


class ResultsFile:
    """Writes each record at once, so that a run which is killed keeps what it had finished."""

    def __init__(self, path: Path, run: str | None = None) -> None:
        self.path, self.run, self.count = path, run or new_run_id(), 0
        with explained("write", path):
            path.parent.mkdir(parents=True, exist_ok=True)
            # Not emptied until there is a result to put in its place.
            self._file = os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT, 0o666), "wb", buffering=0)

    def write(self, record: dict[str, Any]) -> None:
        time = datetime.now(UTC).isoformat(timespec="milliseconds")
        stamped = {"format": FORMAT, **record, "run": self.run, "time": time, "harness": harness_versions()}
        line = (json.dumps(stamped) + "\n").encode()
        with explained("write", self.path):
            if not self.count:
                self.empty()
            while line:
                line = line[self._file.write(line) :]
        self.count += 1

    def empty(self) -> None:
        if self.path.is_file():
            self._file.truncate(0)

    def close(self) -> None:
        """An earlier run's records must not pass for those of a run that had none."""
        if not self.count:
            self.empty()
        self._file.close()
