"""luci-interpreter, through either of the two drivers that Samsung ONE builds around it.

Both read each input as raw bytes from `PREFIX0`, `PREFIX1`, ..., and write the outputs likewise. One launch loads and
runs the model, so a time is that of the whole process.
"""

from __future__ import annotations

import math
import os
import re
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from opgold.formats.lite.file import LiteFile, Port
from opgold.formats.lite.session import Arrays, LiteBackend, LiteSession, UnfitInput, as_file
from opgold.worker.backend import Context, Missing, Refused, Session
from opgold.worker.job import Job

_INTERPRETER, _EVAL_DRIVER = "circle-interpreter", "luci_eval_driver"
_PACKAGE_FOLDER = "/usr/share/one/bin"
_VARIABLE = "OPGOLD_LUCI"
_FAILED_TO_LOAD, _THREW = 1, 255  # the drivers' exit statuses
_CANNOT_START = 127  # the dynamic loader's, when a library is missing


class LuciSession(LiteSession):
    def __init__(self, job: Job, context: Context, program: str) -> None:
        super().__init__(job, LiteFile(job.model))
        self.program, self.context, self.model = program, context, as_file(job.model, context)
        self.input_prefix, self.output_prefix = (str(self.model.with_name(side)) for side in ("input", "output"))

    def prepare(self, arrays: Arrays) -> Callable[[], object]:
        for index, (port, array) in enumerate(zip(self.file.inputs, arrays)):
            if array.shape != port.shape:
                raise UnfitInput(f"luci's drivers cannot resize {port.name!r}. Give it the shape {list(port.shape)}.")
            Path(f"{self.input_prefix}{index}").write_bytes(array.tobytes())
        count = [str(len(arrays))] if _is_eval_driver(self.program) else []
        return lambda: self._launch([self.program, str(self.model), *count, self.input_prefix, self.output_prefix])

    def results(self) -> Arrays:
        return [self._output(f"{self.output_prefix}{index}", port) for index, port in enumerate(self.file.outputs)]

    def _launch(self, command: list[str]) -> None:
        done = _run(command)
        sys.stderr.write(done.stdout)
        if done.returncode == _FAILED_TO_LOAD:
            self.context.stage("load")
        if done.returncode in (_FAILED_TO_LOAD, _THREW):
            raise Refused(done.stdout.strip()[-1000:] or f"{Path(self.program).name} exited with {done.returncode}")
        if done.returncode:
            _die_as(done.returncode)

    def _output(self, path: str, port: Port) -> Any:
        shape, written = port.shape, Path(path + ".shape")
        if shape and written.is_file():  # it says "1" for a scalar
            shape = tuple(int(size) for size in written.read_text().split(","))
        data = Path(path).read_bytes() if Path(path).is_file() else b""
        size = math.prod(shape) * np.dtype(port.dtype).itemsize
        if len(data) != size:
            raise Refused(f"{Path(self.program).name} wrote {len(data)} of the {size} bytes of {port.name!r}")
        return np.frombuffer(data, port.dtype).reshape(shape)


class LuciBackend(LiteBackend):
    def __init__(self, variant: str) -> None:
        super().__init__(variant)
        self.program = _find_program()
        try:
            # The eval driver has no such option and prints its usage, which shows at least that it starts.
            self.greeting = _run([self.program, "--version"])
        except OSError as error:
            raise Missing(f"{self.program} cannot start: {error.strerror}. Install a build for this system.") from error
        if self.greeting.returncode == _CANNOT_START:
            raise Missing(f"{self.program} cannot start: {self.greeting.stdout.strip()}. Install it again.")

    def version(self) -> str:
        found = re.search(r"version (\d+(?:\.\d+)+)", self.greeting.stdout)
        return found[1] if found else "unknown"

    def facts(self) -> dict[str, Any]:
        return {"program": Path(self.program).name}

    def load(self, job: Job, context: Context) -> Session:
        return LuciSession(job, context, self.program)


def _find_program() -> str:
    chosen = os.path.expanduser(os.environ.get(_VARIABLE, ""))
    if chosen and not os.path.isdir(chosen):
        candidates = [shutil.which(chosen)]
    else:
        folders = chosen or os.pathsep.join((os.environ.get("PATH", ""), _PACKAGE_FOLDER))
        candidates = [shutil.which(name, path=folders) for name in (_INTERPRETER, _EVAL_DRIVER)]
    for found in filter(None, candidates):
        return os.path.abspath(found)
    wanted = f"{_INTERPRETER} or {_EVAL_DRIVER}"
    if chosen:
        raise Missing(f"{_VARIABLE} is {chosen}, which is not {wanted} or a folder that holds one. Mend or unset it.")
    raise Missing(
        f"No {wanted} is installed. Install the one-compiler package from "
        f"https://github.com/Samsung/ONE/releases, or build one and set {_VARIABLE} to it."
    )


def _is_eval_driver(program: str) -> bool:
    return "eval" in Path(program).name


def _run(command: list[str]) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace"
    )


def _die_as(status: int) -> None:
    """End the worker as the driver ended, so that the host records luci's crash like any other runtime's."""
    sys.stderr.flush()
    if status < 0:
        with suppress(OSError):  # SIGKILL has no handler to reset
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    os._exit(status)
