"""Starts a worker, and ends it when the host lets go. Arguments: channel fd, lifeline fd, scratch folder, command.

A runtime that hangs in native code cannot notice that its host has died, and macOS has no signal for it. The worker is
spawned, because on macOS a child that was only forked cannot reach Metal's compiler. It waits for this file's imports,
so those that it does not need come after.
"""

import os
import resource
import sys


def spawn(command: list[str], channel: int, lifeline: int) -> int:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # crashes are routine here
    os.set_inheritable(lifeline, False)
    worker = os.posix_spawnp(command[0], command, os.environ)
    os.close(channel)
    return worker


def guard(worker: int, lifeline: int, scratch: str) -> None:
    import shutil
    import signal
    import threading
    from contextlib import suppress

    def end_worker_when_host_lets_go() -> None:
        with suppress(OSError):
            os.read(lifeline, 1)
        with suppress(OSError):
            os.kill(worker, signal.SIGKILL)

    threading.Thread(target=end_worker_when_host_lets_go, daemon=True).start()
    _, status = os.waitpid(worker, 0)
    shutil.rmtree(scratch, ignore_errors=True)
    with suppress(OSError):
        os.write(lifeline, str(os.waitstatus_to_exitcode(status)).encode())
    os.killpg(0, signal.SIGKILL)  # whatever the runtime started, and the guard itself


if __name__ == "__main__":
    channel, lifeline, scratch, *command = sys.argv[1:]
    guard(spawn(command, int(channel), int(lifeline)), int(lifeline), scratch)
