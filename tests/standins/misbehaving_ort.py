"""The real ONNX Runtime, made to misbehave on models whose input is named FAULT_in_STAGE, such as hang_in_load."""

import ctypes
import importlib
import os
import subprocess
import sys
import time
from pathlib import Path

here = str(Path(__file__).parent)
sys.path[:] = [entry for entry in sys.path if entry != here]
del sys.modules["onnxruntime"]
real = importlib.import_module("onnxruntime")


def hang():
    helper = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
    if path := os.environ.get("HANGING_PIDS"):
        Path(f"{path}.new").write_text(f"{os.getppid()} {os.getpid()} {helper.pid}")
        Path(f"{path}.new").rename(path)
    ctypes.PyDLL(None).sleep(600)  # keeps the interpreter's lock, as a hang in a kernel can


def flood(megabytes=10**9):
    for _ in range(megabytes):
        os.write(1, b"x" * (1 << 20))


def compile_shaders():
    """On macOS, a child that was forked and has not called exec cannot reach Metal's compiler, and aborts."""
    flags = int(Path("/proc/self/stat").read_text().rpartition(")")[2].split()[6])
    if flags & 0x40:  # PF_FORKNOEXEC
        os.abort()


FAULTS = {
    "metal": compile_shaders,
    "segfault": lambda: ctypes.string_at(0),
    "abort": os.abort,
    "exit": lambda: os._exit(0),
    "hang": hang,
    "flood": flood,
    "chatter": lambda: flood(20),
    "importerror": lambda: importlib.import_module("a_module_that_is_not_there"),
    "refusal": lambda: int("another reason"),
    "sleep": lambda: time.sleep(0.02),
}


class InferenceSession(real.InferenceSession):
    has_run = False

    def __init__(self, *arguments, **keywords):
        super().__init__(*arguments, **keywords)
        self.misbehave("load")

    def run(self, *arguments, **keywords):
        self.misbehave("rerun" if self.has_run else "run")
        self.has_run = True
        return super().run(*arguments, **keywords)

    def misbehave(self, now):
        fault, _, stage = self.get_inputs()[0].name.partition("_in_")
        if stage == now or (stage, now) == ("run", "rerun"):
            FAULTS[fault]()


real.InferenceSession = InferenceSession
