"""Asks the oracle, which lives in a worker like any runtime, within a limit of time and of memory."""

import os
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from opgold.devices.process import WorkerProcess
from opgold.devices.supervisor import Supervisor
from opgold.errors import BadInput
from opgold.golden.asking import OracleGaveUp
from opgold.spec import Spec
from opgold.worker.job import Artifact, Tensors

# It stops by itself when time is up, and keeps the outputs that it has. This is for a call into numpy to return.
_GRACE = 20.0


def _launch() -> WorkerProcess:
    # BLAS threads spin while they wait for each other, which on a busy machine takes longer than the work.
    threads = os.environ.get("OPENBLAS_NUM_THREADS") or str(max((os.cpu_count() or 1) // 2, 1))
    backend = "opgold.golden.backend:OracleBackend"
    spec = Spec("oracle", backend, distribution="onnx", module="onnx", environment={"OPENBLAS_NUM_THREADS": threads})
    return WorkerProcess([sys.executable], spec)


class Oracle:
    """Several threads may share it."""

    def __init__(self, launch: Callable[[], WorkerProcess] = _launch) -> None:
        self._worker, self._lock = Supervisor("The oracle", launch), threading.Lock()
        self._others: dict[tuple[str, ...], Oracle] = {}

    def beside(self, backend: str, python: Sequence[str]) -> "Oracle":
        """A format's own oracle, on that Python. It ends when this one does."""
        spec = Spec("oracle", backend)
        return self._others.setdefault((backend, *python), Oracle(lambda: WorkerProcess(python, spec)))

    def start(self) -> None:
        with self._lock:
            self._worker.start()

    def ask(
        self, question: str, model: Artifact, inputs: Tensors, seconds: float, memory_mb: int, more: Mapping[str, Any]
    ) -> Any:
        arguments = {"question": question, "model": model, "inputs": inputs, "more": dict(more)}
        return self._call("ask", arguments, seconds, memory_mb)

    def ask_each(self, question: str, models: list[tuple[Artifact, Tensors]], seconds: float, memory_mb: int) -> Any:
        """The answers in order. They must all come within the time that one may take."""
        return self._call("ask_each", {"question": question, "models": models}, seconds, memory_mb)

    def _call(self, action: str, arguments: Mapping[str, Any], seconds: float, memory_mb: int) -> Any:
        request = {
            "do": "call",
            "action": action,
            "arguments": {**arguments, "seconds": seconds, "memory_mb": memory_mb},
        }
        with self._lock:
            report = self._worker.ready().request(request, seconds + _GRACE)
        if report.bad_input:
            raise BadInput(report.message)
        if report.status != "ok":
            limits = f"{seconds:g} s (--timeout) and {memory_mb} MB (--max-memory-mb)"
            raise OracleGaveUp(f"the oracle did not finish within {limits}: {report.message}")
        return report.details["answer"]

    def interrupt(self) -> None:
        self._worker.interrupt()
        for other in [*self._others.values()]:
            other.interrupt()

    def close(self) -> None:
        with self._lock:
            self._worker.close()
        for other in [*self._others.values()]:
            other.close()
