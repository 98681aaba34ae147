"""The host's end of one worker process."""

import importlib.util
import json
import os
import selectors
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from opgold import worker
from opgold.errors import BadInput
from opgold.files import explained
from opgold.spec import Spec
from opgold.worker import transcript, wire
from opgold.worker.job import Order, Report

_KEPT_LOG = 4 << 20  # bytes kept from each end of a job's output
_GRACE = 10.0  # seconds for the guard to report a death


class _Log:
    """Both ends of whatever the runtime prints, so that a flood takes no more memory than a trickle."""

    def __init__(self) -> None:
        self.head, self.tail, self.size = bytearray(), bytearray(), 0

    def add(self, data: bytes) -> None:
        self.size += len(data)
        (self.head if len(self.head) < _KEPT_LOG else self.tail).extend(data)
        del self.tail[:-_KEPT_LOG]

    def text(self) -> str:
        dropped = self.size - len(self.head) - len(self.tail)
        gap = f"\n[{dropped} bytes left out]\n".encode() if dropped else b""
        return (self.head + gap + self.tail).decode(errors="replace")


def _folders_holding(package: str, spec: Spec) -> list[str]:
    """Where the host has it, found without importing it."""
    found = importlib.util.find_spec(package)
    if found is None:
        raise BadInput(f"The backend of {spec.name} is {spec.backend}, but {package} is not installed. Mend its Spec.")
    return [os.path.dirname(path) for path in found.submodule_search_locations or [str(found.origin)]]


class WorkerProcess:
    """Dropping the lifeline ends the worker and all that it started, so it also ends when the host is killed."""

    def __init__(self, python: Sequence[str], spec: Spec, variant: str = "") -> None:
        order = Order(spec.backend, variant, spec.distribution, spec.module, converts=bool(spec.runs_on))
        packages = {name: _folders_holding(name, spec) for name in ("opgold", spec.backend_package)}
        wanted = json.dumps({**order._asdict(), "packages": packages})
        threads = {} if spec.blas_threads else {"OPENBLAS_NUM_THREADS": "1"}
        with explained("create a folder in", Path(tempfile.gettempdir())):
            self._scratch = tempfile.mkdtemp(prefix="opgold-")
        self._channel, their_channel = socket.socketpair()
        self._lifeline, their_lifeline = socket.socketpair()
        descriptors = (their_channel.fileno(), their_lifeline.fileno())
        folder = Path(worker.__file__).parent
        guard = [*python, "-S", str(folder / "guard.py"), *map(str, descriptors), self._scratch]
        guarded = [*python, "-u", str(folder / "__main__.py"), wanted, str(their_channel.fileno()), self._scratch]
        with their_channel, their_lifeline, explained("start", Path(python[0])):
            self._process = subprocess.Popen(
                [*guard, *guarded],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=descriptors,
                start_new_session=True,  # Ctrl-C is the host's to handle, and must not look like a crash
                env={**os.environ, **threads, **spec.environment, "ORT_DISABLE_TELEMETRY": "1"},
            )
        assert self._process.stdout
        self._output = self._process.stdout
        os.set_blocking(self._output.fileno(), False)
        self._channel.setblocking(False)
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._channel, selectors.EVENT_READ)
        self._selector.register(self._output, selectors.EVENT_READ)
        self._log, self._deadline, self._closed = _Log(), 0.0, False
        self._unsent: list[memoryview] = []
        self._asked = guarded  # what the next report answers
        self.owes_report = False

    @property
    def alive(self) -> bool:
        return not self._closed and self._process.poll() is None

    def request(self, message: Mapping[str, Any], timeout: float, stage: str = "start") -> Report:
        self.send(message)
        return self.report(timeout, stage)

    def send(self, message: Mapping[str, Any]) -> None:
        """Start a request without waiting. What does not fit the connection yet, `report` sends."""
        self._unsent, self.owes_report = wire.encode(message), True
        self._asked = ["(worker)", *(value for value in message.values() if isinstance(value, str))]
        with suppress(OSError):
            self._flush()

    def report(self, timeout: float, stage: str = "start") -> Report:
        """The answer to the last request, or the greeting. Each stage that is announced gets `timeout` seconds."""
        self._log, self._deadline = _Log(), time.monotonic() + timeout
        runs = 0
        try:
            while self._unsent:
                try:
                    self._flush()
                except BlockingIOError:
                    self._wait(selectors.EVENT_WRITE)
            while "report" not in (reply := wire.decode(self._read)):
                stage, self._deadline = reply["stage"], time.monotonic() + timeout
                runs += stage == "run"
            report: Report = reply["report"]
            self._drain()
        except TimeoutError:
            flood = f", while it printed {self._log.size >> 20} MB" if self._log.size > _KEPT_LOG else ""
            report = Report("timeout", stage, f"No end to {stage} after {timeout:g} s{flood}; ended with SIGKILL")
            self.close()
        except (EOFError, ConnectionError):
            cause = self._cause_of_death()
            report = Report("crash", stage, f"The process died in {stage} with {cause}", signal=cause)
            self.close()
        except (ValueError, KeyError, TypeError) as error:
            report = Report("error", stage, f"A message to or from the worker could not be passed: {error}")
            self.close()
        except BaseException:
            self.close()  # its answer would be taken for the next request's
            raise
        self.owes_report = False
        if report.stage == "start" and report.status in ("crash", "timeout", "refused"):
            report.status = "error"  # no model had been touched
        report.log, report.runs_begun = self._log.text(), runs
        transcript.note_report(self._asked, report)
        return report

    def interrupt(self) -> None:
        """End the worker from another thread."""
        with suppress(OSError):
            self._lifeline.shutdown(socket.SHUT_WR)

    def close(self) -> None:
        if self._closed:
            return
        self._closed = True
        self._lifeline.close()
        try:
            self._process.wait(_GRACE)
        except subprocess.TimeoutExpired:
            os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
        for resource in (self._selector, self._channel, self._output):
            resource.close()
        shutil.rmtree(self._scratch, ignore_errors=True)

    def _cause_of_death(self) -> str:
        self._lifeline.settimeout(_GRACE)
        try:
            code = int(self._lifeline.recv(16) or self._process.wait(_GRACE))
        except (OSError, subprocess.TimeoutExpired):
            return "a closed connection"
        finally:
            self._drain()
        with suppress(ValueError):
            return signal.Signals(-code).name
        return f"exit {code}"

    def _flush(self) -> None:
        while self._unsent:
            rest = self._unsent[0][self._channel.send(self._unsent[0]) :]
            self._unsent[:1] = [rest] if rest else []

    def _read(self, size: int) -> bytearray:
        data = bytearray(size)
        rest = memoryview(data)
        while rest:
            try:
                count = self._channel.recv_into(rest)
            except BlockingIOError:
                self._wait(selectors.EVENT_READ)
                continue
            if not count:
                raise EOFError
            rest = rest[count:]
        return data

    def _wait(self, event: int) -> None:
        remaining = self._deadline - time.monotonic()
        if remaining <= 0:
            raise TimeoutError
        self._selector.modify(self._channel, event)
        if any(key.fileobj is self._output for key, _ in self._selector.select(min(remaining, 3600))):
            self._drain()

    def _drain(self) -> None:
        with suppress(BlockingIOError):
            for _ in range(32):  # more than a pipe holds, yet bounded, so that a flood cannot outlast the deadline
                if not (data := os.read(self._output.fileno(), 1 << 16)):
                    with suppress(KeyError):
                        self._selector.unregister(self._output)
                    return
                self._log.add(data)
