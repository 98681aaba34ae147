"""A worker outlives a check, and must not answer the next with the modules that a user's code imported then."""

from __future__ import annotations

import os
import sys
import time
from pathlib import Path


class UsersImports:
    """Make it before any of the user's code runs."""

    def __init__(self) -> None:
        self._path, self._since = [*sys.path], time.time()
        self._others = {name.partition(".")[0] for name in sys.modules}  # packages that are not the user's

    def forget_stale(self) -> None:
        """All of them once one is edited. And those from a folder that the code added, since the next has its own."""
        files = self._files()
        added = [each for each in sys.path if each not in self._path and _is_users(each)]
        if any(not file.exists() or file.stat().st_mtime > self._since for file in files.values()):
            self._since = time.time()
        else:
            files = {name: file for name, file in files.items() if any(map(file.is_relative_to, added))}
        for name in files:
            del sys.modules[name]
        for folder in added:
            sys.path.remove(folder)
            sys.path_importer_cache.pop(folder, None)

    def _files(self) -> dict[str, Path]:
        new = {name: each for name, each in [*sys.modules.items()] if name.partition(".")[0] not in self._others}
        files = {name: str(getattr(each, "__dict__", {}).get("__file__")) for name, each in new.items()}
        return {name: Path(file) for name, file in files.items() if file.endswith(".py") and _is_users(file)}


def _is_users(path: str) -> bool:
    installed = {"site-packages", "dist-packages"}.intersection(path.split(os.sep))
    return os.path.isabs(path) and not (installed or path.startswith(os.path.dirname(os.__file__)))
