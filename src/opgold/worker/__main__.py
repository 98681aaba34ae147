"""A worker, as its guard starts it. Arguments: what to serve as JSON, channel fd, scratch folder."""

from __future__ import annotations

import json
import os
import sys
from importlib.machinery import ModuleSpec, PathFinder


class HostPackages:
    """Finds a few top-level packages in the host's folders, and leaves all else that is there off the path."""

    def __init__(self, folders: dict[str, list[str]]) -> None:
        self.folders = folders

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, self.folders[name]) if name in self.folders else None


def main() -> None:
    order, channel, scratch = sys.argv[1:]
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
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
