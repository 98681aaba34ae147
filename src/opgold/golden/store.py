"""One suite's goldens on disk: a readable manifest, and an ONNX TensorProto file for each output.

A tensor's file is named after its content. So replacing the manifest is the single step that makes an update
visible, and an update that is cut short leaves the old goldens whole. Since that step costs as much as the
manifest is long, a large suite's new goldens wait in memory and are written in batches.
"""

import hashlib
import json
import re
import unicodedata
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

from opgold.errors import BadInput, OpgoldError
from opgold.files import explained, locked, read_versioned, write_atomically
from opgold.worker.job import Tensors

FORMAT = 1
MANIFEST = "manifest.json"
_TENSOR_FILE = re.compile(r"[^/\\]+\.[0-9a-f]{12}\.pb")
_CURE = "Run pytest with --opgold-update-golden, and review the change."
_BATCH_SHARE = 0.1  # of the manifest: a batch that grows with it keeps the total work in proportion to the cases
_BATCH_BYTES = 64 << 20


class GoldenUnusable(OpgoldError):
    """Missing, stale or damaged: all of which updating the goldens cures."""


class GoldenStore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.manifest = folder / MANIFEST
        self._cached: tuple[object, dict[str, Any]] | None = None
        self._new_entries: dict[str, Any] = {}
        self._new_files: dict[str, bytes] = {}
        self._new_bytes = 0

    def load(self, case: str, sources: dict[str, str]) -> Tensors:
        """The golden of a case, if it was made from the model and inputs that have these hashes."""
        entry = self._new_entries.get(case) or self._entries().get(case)
        if entry is None:
            raise GoldenUnusable(f"Missing golden: {self.manifest} has none for {case!r}. {_CURE}")
        try:
            if changed := [name for name, digest in sources.items() if entry[name] != digest]:
                what = " and ".join(changed)
                raise GoldenUnusable(f"Stale golden: the {what} of {case!r} changed since {self.manifest}. {_CURE}")
            return {name: self._read(output) for name, output in entry["outputs"].items()}
        except (KeyError, TypeError, AttributeError) as error:
            raise GoldenUnusable(f"Damaged golden: {case!r} in {self.manifest} is incomplete. {_CURE}") from error

    def previous(self, case: str) -> Tensors | None:
        """What is stored for a case, even if it is stale. None if it is missing or damaged."""
        try:
            return self.load(case, {})
        except GoldenUnusable:
            return None

    def save(self, case: str, sources: dict[str, str], outputs: Tensors) -> None:
        """This object sees the golden at once. Others are sure to see it only after `flush`."""
        described = {name: self._stage(case, name, value) for name, value in outputs.items()}
        self._new_entries[case] = {**sources, "oracle": f"onnx.reference {onnx.__version__}", "outputs": described}
        if len(self._new_entries) >= _BATCH_SHARE * len(self._entries()) or self._new_bytes > _BATCH_BYTES:
            self.flush()

    def flush(self) -> None:
        """Write the goldens that are still waiting. Whoever saves must call this at the end."""
        if self._new_entries:
            self._commit(keep=None)

    def unused(self, cases: Collection[str]) -> list[str]:
        """Goldens of other cases than these, and tensor files that the manifest does not name."""
        entries = self._entries()
        others = [name for name in entries | self._new_entries if name not in cases]
        return others + [path.name for path in self._strays(entries)]

    def keep_only(self, cases: Collection[str]) -> None:
        self._commit(keep=set(cases))

    def _entries(self) -> dict[str, Any]:
        with explained("read", self.manifest):
            if not self.manifest.exists():
                return {}
            status = self.manifest.stat()
        stamp = (status.st_ino, status.st_mtime_ns, status.st_size)
        if self._cached is None or self._cached[0] != stamp:
            entries = read_versioned(self.manifest, FORMAT).get("cases")
            if not isinstance(entries, dict):
                raise BadInput(f'{self.manifest} has no "cases". Restore it, or delete it and: {_CURE}')
            # Some editors and file systems spell accents in parts.
            self._cached = (stamp, {unicodedata.normalize("NFC", name): entry for name, entry in entries.items()})
        return self._cached[1]

    def _commit(self, keep: Collection[str] | None) -> None:
        """Tensors too are written under the lock, or another process would remove them as strays."""
        with locked(str(self.folder.resolve())):
            self._cached = None
            merged = self._entries() | self._new_entries
            entries = {name: entry for name, entry in merged.items() if keep is None or name in keep}
            for file, data in self._new_files.items():
                write_atomically(self.folder / file, data)
            if entries:
                text = json.dumps({"format": FORMAT, "cases": dict(sorted(entries.items()))}, indent=1)
                write_atomically(self.manifest, text + "\n")
            self._new_entries, self._new_files, self._new_bytes = {}, {}, 0
            with explained("remove a golden from", self.folder):
                for path in self._strays(entries) + ([] if entries else [self.manifest]):
                    path.unlink(missing_ok=True)
            with suppress(OSError):
                self.folder.rmdir()

    def _strays(self, entries: dict[str, Any]) -> list[Path]:
        named = set(re.findall(r'"file": "([^"]+)"', json.dumps(entries, ensure_ascii=False)))
        files = sorted(self.folder.glob("*.pb"))
        return [path for path in files if _TENSOR_FILE.fullmatch(path.name) and path.name not in named]

    def _stage(self, case: str, name: str, value: Any) -> dict[str, Any]:
        if not isinstance(value, np.ndarray):
            raise BadInput(f"Output {name!r} is not a tensor, so it cannot be stored. Give the case an expected=.")
        data = numpy_helper.from_array(value, name).SerializeToString()
        file = f"{case}.{_short_hash(data)}.pb"
        self._new_files[file] = data
        self._new_bytes += len(data)
        first = ", ".join(map(str, value.ravel()[:6]))[:200]
        return {"dtype": value.dtype.name, "shape": str(list(value.shape)), "first": first, "file": file}

    def _read(self, output: dict[str, Any]) -> Any:
        data = self._new_files.get(output["file"]) or self._read_file(output["file"])
        return numpy_helper.to_array(onnx.load_tensor_from_string(data))

    def _read_file(self, file: str) -> bytes:
        path = self.folder / file
        if not _TENSOR_FILE.fullmatch(file) or not path.is_file():
            raise GoldenUnusable(f"Missing golden: {path} is not there. {_CURE}")
        with explained("read", path):
            data = path.read_bytes()
        if not path.name.endswith(f".{_short_hash(data)}.pb"):
            raise GoldenUnusable(f"Damaged golden: {path} is not what was stored. Restore it, or: {_CURE}")
        return data


def _short_hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:12]
