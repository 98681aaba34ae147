"""luci-interpreter, through either of the two drivers that Samsung ONE builds around it.

Both read each input as raw bytes from `PREFIX0`, `PREFIX1`, ..., and write the outputs likewise. One launch loads and
runs the model, so a time is that of the whole process.

A program with `eval` in its name is called as luci_eval_driver. In a Debug build, ONE's default, an exception aborts
the driver, which counts as the refusal that a Release build gives.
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
from typing import Any, NamedTuple, NoReturn

import numpy as np

from opgold.formats.lite.file import LiteFile, Port
from opgold.formats.lite.session import Arrays, LiteBackend, LiteSession, as_file, need_first_subgraph
from opgold.worker.backend import Context, Missing, Refused, Session
from opgold.worker.job import Job, Report

_INTERPRETER, _EVAL_DRIVER = "circle-interpreter", "luci_eval_driver"
_PACKAGE_FOLDER = "/usr/share/one/bin"
_VARIABLE = "OPGOLD_LUCI"
_FAILED_TO_LOAD, _THREW = 1, 255  # the drivers' exit statuses
_CANNOT_START = 127  # the dynamic loader's, when a library is missing
_UNCAUGHT = re.compile(r"terminate called after throwing an instance of .*\n\s*what\(\):\s*")
_METER = str(Path(__file__).with_name("meter.py"))


class _Launch(NamedTuple):
    status: int
    said: str
    seconds: float
    peak_memory_mb: float


class LuciSession(LiteSession):
    last: _Launch

    def __init__(self, job: Job, context: Context, program: str) -> None:
        super().__init__(job, LiteFile(job.model))
        self.program, self.context, self.model = program, context, as_file(job.model, context)
        self.input_prefix, self.output_prefix = (str(self.model.with_name(side)) for side in ("input", "output"))

    def prepare(self, arrays: Arrays) -> Callable[[], object]:
        for index, (port, array) in enumerate(zip(self.file.inputs, arrays)):
            if array.shape != port.shape:
                raise Missing(f"luci's drivers cannot resize {port.name!r}. Give it the shape {list(port.shape)}.")
            Path(f"{self.input_prefix}{index}").write_bytes(array.tobytes())
        return self._infer

    def results(self) -> Arrays:
        return [self._output(f"{self.output_prefix}{index}", port) for index, port in enumerate(self.file.outputs)]

    def describe(self, report: Report) -> None:
        super().describe(report)
        report.measures = {"first_run_s": self.last.seconds, "peak_memory_mb": self.last.peak_memory_mb}

    def _infer(self) -> float:
        self.last = self._launch(self.input_prefix)
        status, said = self.last.status, self.last.said
        sys.stderr.write(said)
        if status:
            self._fail(status, said)
        return self.last.seconds

    def _fail(self, status: int, said: str) -> NoReturn:
        if status == _FAILED_TO_LOAD or not self._loads():
            self.context.stage("load")
        if status == -signal.SIGABRT and _UNCAUGHT.search(said):  # a Debug build, which is ONE's default, catches none
            status, said = _THREW, _UNCAUGHT.sub("ERROR: ", said)
        if status in (_FAILED_TO_LOAD, _THREW):
            raise Refused(said.strip()[-1000:] or f"{Path(self.program).name} exited with {status}")
        _die_as(status)

    def _loads(self) -> bool:
        """A driver announces no stage. But only once it has loaded the model does it miss its first input."""
        absent = str(self.model.with_name("absent"))
        return not self.file.inputs or absent in self._launch(absent).said

    def _launch(self, input_prefix: str) -> _Launch:
        count = [str(len(self.file.inputs))] if _is_eval_driver(self.program) else []
        command, readings = [self.program, str(self.model), *count], self.model.with_name("readings")
        done = _run([sys.executable, "-IS", _METER, str(readings), *command, input_prefix, self.output_prefix])
        if done.returncode:
            raise OSError(f"Cannot run {self.program}: {done.stdout.strip()[-300:]}")
        status, seconds, peak_memory_mb = readings.read_text().split()
        return _Launch(int(status), done.stdout, float(seconds), float(peak_memory_mb))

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
        need_first_subgraph(job.model, "luci")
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


def _die_as(status: int) -> NoReturn:
    """End the worker as the driver ended, so that the host records luci's crash like any other runtime's."""
    sys.stderr.flush()
    if status < 0:
        with suppress(OSError):  # SIGKILL has no handler to reset
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    os._exit(status)
