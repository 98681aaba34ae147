"""Calls uv on the user's behalf, with the package index that they have set for uv or else for pip, and nothing more."""

import json
import os
import re
import subprocess
import sys
import sysconfig
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from packaging.version import Version
from uv import find_uv_bin

from opgold.devices.index_settings import index_settings
from opgold.errors import Unavailable
from opgold.worker import transcript

sysconfig.get_config_vars()  # find_uv_bin reads these, and Python 3.11 shows a second thread them half loaded


class UvFailed(Unavailable):
    @property
    def unsolvable(self) -> bool:
        """The index answered, and has nothing that fits. Otherwise it could not be asked."""
        return "No solution found" in self.cause and not re.search("network was disabled|invalid package", str(self))

    @property
    def cause(self) -> str:
        lines = [line for line in str(self).partition("\n\nhint")[0].splitlines() if line.strip()]
        return re.sub(r"\b(error|cause|Caused by): ", "", " ".join(" ".join(lines).split()))[:400]


@dataclass(frozen=True)
class Python:
    path: str
    version: Version


def run_uv(*arguments: str, stdin: str = "", path: str | None = None) -> str:
    import tomlkit

    settings = index_settings()
    variables = {name: value for name, value in os.environ.items() if not name.startswith(("UV_", "VIRTUAL_ENV"))}
    variables |= {**settings.variables, "UV_PYTHON_DOWNLOADS": "never", **({"PATH": path} if path else {})}
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".toml") as config:  # uv then reads no other
        config.write(tomlkit.dumps(settings.config))
        config.flush()
        command = [find_uv_bin(), "--color", "never", "--no-progress", "--config-file", config.name, *arguments]
        done = subprocess.run(command, input=stdin, capture_output=True, text=True, env=variables, check=False)
    transcript.note(command, f"status {done.returncode}", output=done.stdout, errors=done.stderr)
    if done.returncode:
        raise UvFailed(done.stderr.strip() or f"uv ended with status {done.returncode}")
    return done.stdout


def own_python() -> Python:
    return Python(sys.executable, Version(".".join(map(str, sys.version_info[:3]))))


@cache
def other_pythons() -> list[Python]:
    """One installed CPython for each other minor version that can run a worker, newest first."""
    # pyenv hides its inactive versions behind shims that fail.
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    folders = [*map(str, pyenv.glob("versions/3.*/bin")), *os.get_exec_path()]
    search = os.pathsep.join(folder for folder in folders if Path(folder) != pyenv / "shims")
    found: dict[int, Python] = {}
    for entry in json.loads(run_uv("python", "list", "--only-installed", "--output-format", "json", path=search)):
        version = Version(entry["version"])
        if (entry["implementation"], entry["variant"]) == ("cpython", "default") and version >= Version("3.9"):
            found.setdefault(version.minor, Python(entry["path"], version))
    return [found[minor] for minor in sorted(found, reverse=True) if minor != sys.version_info.minor]
