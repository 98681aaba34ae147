"""Starts a worker under a guard. Arguments: what to serve as JSON, channel fd, lifeline fd, scratch folder.

A runtime that hangs in native code cannot notice that its host has died, and macOS has no signal for it. So the
process forks first: the child serves, and the parent only watches the child and the lifeline.
"""

from __future__ import annotations

import json
import os
import resource
import shutil
import signal
import sys
import threading
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder


def guard(child: int, lifeline: int, scratch: str) -> None:
    def end_child_when_host_lets_go() -> None:
        with suppress(OSError):
            os.read(lifeline, 1)
        with suppress(OSError):
            os.kill(child, signal.SIGKILL)

    threading.Thread(target=end_child_when_host_lets_go, daemon=True).start()
    _, status = os.waitpid(child, 0)
    shutil.rmtree(scratch, ignore_errors=True)
    with suppress(OSError):
        os.write(lifeline, str(os.waitstatus_to_exitcode(status)).encode())
    os.killpg(os.getpid(), signal.SIGKILL)  # whatever the runtime started, and the guard itself


class HostPackages:
    """Finds a few top-level packages in the host's folders, and leaves all else that is there off the path."""

    def __init__(self, folders: dict[str, list[str]]) -> None:
        self.folders = folders

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, self.folders[name]) if name in self.folders else None


def main() -> None:
    order, channel, lifeline, scratch = sys.argv[1:]
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # crashes are routine here
    child = os.fork()
    if child:
        os.close(int(channel))
        guard(child, int(lifeline), scratch)
    os.close(int(lifeline))
    os.set_inheritable(int(channel), False)
    here = os.path.dirname(os.path.realpath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) != here]  # or its files shadow modules
    wanted = json.loads(order)
    sys.meta_path.insert(0, HostPackages(wanted.pop("packages")))
    from opgold.worker.job import Order
    from opgold.worker.serve import serve

    serve(Order(**wanted), int(channel), scratch)


if __name__ == "__main__":
    main()
