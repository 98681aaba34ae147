"""Runs the programs that set a device up and reach it."""

import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from opgold.errors import Unavailable
from opgold.worker import transcript

BUILD_TIMEOUT = 1800.0
_QUOTED_LINES = 15


@dataclass(frozen=True)
class Ran:
    status: int | None  # None if the command did not start, or was cut off
    output: bytes
    errors: str

    @property
    def text(self) -> str:
        return self.output.decode(errors="replace")

    @property
    def said(self) -> str:
        """Both streams, the errors last."""
        return "\n".join(filter(None, (self.text.rstrip(), self.errors.rstrip())))


def absent_programs(cures: Mapping[str, str]) -> list[str]:
    """A sentence for each of these programs that is not on the PATH."""
    return [f"{name} is not on the PATH ({cure})." for name, cure in cures.items() if not shutil.which(name)]


def run_program(command: Sequence[str | Path], timeout: float) -> Ran:
    """Never raises."""
    ran = _run(command, timeout)
    transcript.note(command, f"status {ran.status}", output=ran.output, errors=ran.errors)
    return ran


def _run(command: Sequence[str | Path], timeout: float) -> Ran:
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=timeout)
    except subprocess.TimeoutExpired as expired:
        return Ran(None, expired.stdout or b"", f"no answer within {timeout:g} s")
    except OSError as error:
        return Ran(None, b"", f"{command[0]} does not start: {error.strerror}")
    return Ran(done.returncode, done.stdout, done.stderr.decode(errors="replace"))


def version_of(program: str) -> str:
    """The first line that it gives for --version. Raises `Unavailable` if it does not run."""
    ran = run_program([program, "--version"], 60)
    if ran.status != 0:
        raise Unavailable(f"`{program} --version` fails: {ran.said or f'status {ran.status}'}. Install it again.")
    return ran.said.partition("\n")[0]


def run_tool(purpose: str, command: Sequence[str | Path]) -> None:
    """Raises `Unavailable`, with the tool's last words, if it fails."""
    ran = run_program(command, BUILD_TIMEOUT)
    if ran.status != 0:
        words = "\n".join(ran.said.strip().splitlines()[-_QUOTED_LINES:])
        raise Unavailable(f"Cannot {purpose} with {Path(command[0]).name}:\n{words}")
