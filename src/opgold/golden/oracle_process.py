"""Asks the oracle about a user's model in a process of its own, where its time and memory can be bounded.

Run as a module, this file is that process.
"""

import atexit
import os
import resource
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import numpy as np

from opgold.formats.onnx.graphs import read_onnx
from opgold.golden.asking import OracleGaveUp
from opgold.golden.questions import answer
from opgold.golden.walk import OutOfTime
from opgold.worker import wire
from opgold.worker.job import Artifact, Tensors

_GRACE = 20.0  # seconds to start, read the model and answer, and for a call into numpy to return
_SMALL_BYTES, _SMALL_NODES = 64 << 10, 8
# A few bytes can ask any amount of work of these.
_UNBOUNDED = {
    *("Loop", "Scan", "If", "SequenceMap", "Expand", "Tile", "Range", "ConstantOfShape", "OneHot", "Einsum", "DFT"),
    *("Resize", "Upsample", "MaxUnpool", "Col2Im", "AffineGrid", "CenterCropPad", "RoiAlign", "RegexFullMatch"),
    *("BlackmanWindow", "HammingWindow", "HannWindow", "MelWeightMatrix", "ImageDecoder"),
}


def answer_within(question: str, model: Artifact, inputs: Tensors, seconds: float, memory_mb: int, **more: Any) -> Any:
    if _is_small(model, inputs):  # not worth the start of a process
        return answer(question, model, inputs, seconds, **more)
    call = {"question": question, "model": model, "inputs": inputs, "seconds": seconds, **more}
    reply = _PROCESS.ask({"call": call, "memory_mb": memory_mb}, seconds + _GRACE)
    if "failure" in reply:
        bounds = f"{seconds:g} s (--timeout) and {memory_mb} MB (--max-memory-mb)"
        raise OracleGaveUp(f"the oracle did not finish within {bounds}: {reply['failure']}")
    return reply["answer"]


def _is_small(artifact: Artifact, inputs: Tensors) -> bool:
    size = os.path.getsize(artifact.path) if artifact.path else len(artifact.data)
    if artifact.sidecars or size + sum(getattr(each, "nbytes", 0) for each in inputs.values()) > _SMALL_BYTES:
        return False
    model = read_onnx(artifact)
    operators = [node.op_type for node in model.graph.node]
    return len(operators) <= _SMALL_NODES and not model.functions and _UNBOUNDED.isdisjoint(operators)


def _send(stream: IO[bytes], message: dict[str, Any]) -> None:
    stream.writelines(wire.encode(message))
    stream.flush()


def _receive(stream: IO[bytes]) -> Any:
    def read_exactly(size: int) -> bytes:
        if len(data := stream.read(size)) < size:
            raise EOFError
        return data

    return wire.decode(read_exactly)


def _start() -> subprocess.Popen[bytes]:
    # BLAS threads spin while they wait for each other, which on a busy machine takes longer than the work.
    variables = {"OPENBLAS_NUM_THREADS": str(max((os.cpu_count() or 1) // 2, 1)), **os.environ}
    command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=variables)


class _Process:
    """One for all threads, started when first needed and again after it has died."""

    def __init__(self) -> None:
        self._child: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()
        atexit.register(self._end)

    def ask(self, question: dict[str, Any], seconds: float) -> Any:
        with self._lock:
            if self._child is None or self._child.poll() is not None:
                self._end()
                self._child = _start()
            child = self._child
            assert child.stdin
            assert child.stdout
            timer = threading.Timer(min(seconds, threading.TIMEOUT_MAX), child.kill)
            timer.daemon = True
            timer.start()
            try:
                _send(child.stdin, question)
                return _receive(child.stdout)
            except (EOFError, OSError):
                self._end()
                return {"failure": "its process ended"}
            except BaseException:
                self._end()  # its answer would be taken for the next question's
                raise
            finally:
                timer.cancel()

    def _end(self) -> None:
        child, self._child = self._child, None
        if child:
            with suppress(OSError), child:
                child.kill()


_PROCESS = _Process()


class _Bounds:
    """Holds the serving process to each question's time and memory."""

    def __init__(self) -> None:
        self._memory = sys.maxsize
        np.ones((256, 256)) @ np.ones((256, 256))  # BLAS cannot report a failure to get its buffers, so take them now
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.signal(signal.SIGALRM, self._ring)
        threading.Thread(target=self._watch, args=(os.getppid(),), daemon=True).start()
        self._at_rest = 0
        if sys.platform == "linux":
            self._at_rest = int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()

    def set(self, seconds: float, memory_mb: int) -> None:
        self._memory = memory_mb << 20
        signal.setitimer(signal.ITIMER_REAL, min(seconds, 1e8), 1.0)
        if sys.platform == "linux":
            self._limit_data(self._at_rest + self._memory)

    def lift(self) -> None:
        signal.setitimer(signal.ITIMER_REAL, 0)
        if sys.platform == "linux":
            self._limit_data(sys.maxsize)

    @staticmethod
    def _limit_data(size: int) -> None:
        _, hard = resource.getrlimit(resource.RLIMIT_DATA)
        ceiling = sys.maxsize if hard == resource.RLIM_INFINITY else hard
        resource.setrlimit(resource.RLIMIT_DATA, (min(size, ceiling), hard))

    @staticmethod
    def _ring(*_: object) -> None:
        raise OutOfTime

    def _watch(self, parent: int) -> None:
        """End with the parent. macOS enforces no limit on memory, so there it is watched."""
        while os.getppid() == parent:
            if sys.platform == "darwin" and resource.getrusage(resource.RUSAGE_SELF).ru_maxrss > self._memory:
                break
            time.sleep(0.1)
        os._exit(1)


def _serve() -> None:
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # whatever an operator prints must not reach the replies
    bounds = _Bounds()
    with suppress(EOFError):
        while True:
            _send(replies, _reply(_receive(sys.stdin.buffer), bounds))


def _reply(question: dict[str, Any], bounds: _Bounds) -> dict[str, Any]:
    try:
        bounds.set(question["call"]["seconds"], question["memory_mb"])
        return {"answer": answer(**question["call"])}
    except (Exception, OutOfTime) as error:
        return {"failure": str(error) or type(error).__name__}
    finally:
        bounds.lift()


if __name__ == "__main__":
    _serve()
