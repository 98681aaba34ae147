"""The oracle's side of its worker. It holds each question to a limit of time and of memory."""

import os
import resource
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator

from opgold.golden.questions import answer
from opgold.golden.walk import OutOfTime
from opgold.worker.backend import Backend, Context
from opgold.worker.job import Artifact, Tensors

_LONGEST_ALARM = 1e8  # seconds; macOS takes no more


class OracleBackend(Backend):
    def __init__(self, variant: str) -> None:
        super().__init__(variant)
        np.ones((256, 256)) @ np.ones((256, 256))  # BLAS cannot report a failure to get its buffers, so take them now
        ReferenceEvaluator(onnx.helper.make_node("Neg", ["x"], ["y"]))  # imports every operator, outside any limit
        signal.signal(signal.SIGALRM, _ring)
        self._allowed_bytes = sys.maxsize
        if sys.platform == "linux":
            self._at_rest = int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()
        else:
            threading.Thread(target=self._watch_memory, daemon=True).start()

    def version(self) -> str:
        return str(onnx.__version__)

    def action_ask(
        self,
        context: Context,
        question: str,
        model: Artifact,
        inputs: Tensors,
        seconds: float,
        memory_mb: int,
        more: dict[str, Any],
    ) -> Any:
        try:
            with self._limited(seconds, memory_mb << 20):
                return answer(question, model, inputs, seconds, **more)
        except OutOfTime:
            raise TimeoutError("it ran out of time") from None

    def action_ask_each(self, context: Context, question: str, models: list[Any], **limits: Any) -> list[Any]:
        return [self.action_ask(context, question, model, inputs, more={}, **limits) for model, inputs in models]

    @contextmanager
    def _limited(self, seconds: float, size: int) -> Iterator[None]:
        self._allowed_bytes, before = size, resource.getrlimit(resource.RLIMIT_DATA)
        try:
            if sys.platform == "linux":
                ceiling = sys.maxsize if before[1] == resource.RLIM_INFINITY else before[1]
                resource.setrlimit(resource.RLIMIT_DATA, (min(self._at_rest + size, ceiling), before[1]))
            signal.setitimer(signal.ITIMER_REAL, min(seconds, _LONGEST_ALARM), 1.0)
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            resource.setrlimit(resource.RLIMIT_DATA, before)

    def _watch_memory(self) -> None:
        """macOS enforces no limit on memory."""
        while resource.getrusage(resource.RUSAGE_SELF).ru_maxrss <= self._allowed_bytes:
            time.sleep(0.1)
        os._exit(1)


def _ring(*_: object) -> None:
    raise OutOfTime
