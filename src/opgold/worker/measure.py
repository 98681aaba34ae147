"""Clocks, memory and processor affinity, as seen from inside the worker."""

from __future__ import annotations

import gc
import os
import re
import sys
import time
from collections.abc import Callable
from contextlib import suppress

_WARM_UP_CALLS = 10
_WARM_UP_SECONDS = 0.1  # one call of a slow model is warm-up enough
_ALL_CORES = os.sched_getaffinity(0) if sys.platform == "linux" else set()


def warm_up(call: Callable[[], object]) -> None:
    deadline = time.perf_counter() + _WARM_UP_SECONDS
    for _ in range(_WARM_UP_CALLS):
        call()
        if time.perf_counter() > deadline:
            return


def seconds_per_call(call: Callable[[], object], repeats: int) -> float:
    """The mean of `repeats` calls.

    The other side has just had the core, and refilling its caches takes as long as several calls of a small model. So
    a quarter as many calls again go first, untimed.
    """
    total = 0.0
    gc.disable()
    try:
        for _ in range(round(repeats / 4)):
            call()
        for _ in range(repeats):
            began = time.perf_counter()
            own_time = call()
            elapsed = time.perf_counter() - began
            total += own_time if isinstance(own_time, float) else elapsed
    finally:
        gc.enable()
    return total / repeats


def pin(core: int | None) -> None:
    """Keep every thread of this process on one core, or free them all. Only Linux allows it."""
    if sys.platform == "linux":
        cores = _ALL_CORES if core is None else {core}
        if os.sched_getaffinity(0) != cores:
            for thread in os.listdir("/proc/self/task"):
                with suppress(OSError):
                    os.sched_setaffinity(int(thread), cores)


def reset_peak_memory() -> None:
    with suppress(OSError), open("/proc/self/clear_refs", "wb", buffering=0) as control:
        control.write(b"5")


def memory() -> dict[str, float]:
    """The worker's peak resident size: since the reset on Linux, since it started on macOS.

    Linux also tells how much is allocated now, touched or not. Unlike the virtual size, that leaves out the address
    space which malloc sets aside for each thread.
    """
    if sys.platform == "darwin":
        import resource

        return {"peak_memory_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20}
    names = {b"VmHWM": "peak_memory_mb", b"VmData": "reserved_mb"}
    with suppress(OSError), open("/proc/self/status", "rb", buffering=0) as status:
        return {names[name]: int(size) / 1024 for name, size in re.findall(rb"(VmHWM|VmData):\s*(\d+)", status.read())}
    return {}


def idle_memory() -> dict[str, float]:
    """What the worker holds before any model, from which a model's own memory is counted."""
    reset_peak_memory()
    return {f"idle_{name.replace('peak_', '')}": megabytes for name, megabytes in memory().items()}
