"""Reading files that people edit, and writing files so that a failure loses nothing."""

import codecs
import errno
import hashlib
import json
import os
import tomllib
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from opgold.errors import BadInput

_CURES = {
    errno.ENOSPC: "Free some space and run again.",
    errno.EDQUOT: "Free some space and run again.",
    errno.EROFS: "Choose a folder that can be written.",
    errno.EACCES: "Change its permissions, or choose another place.",
    errno.EPERM: "Change its permissions, or choose another place.",
}


@contextmanager
def explained(action: str, path: Path) -> Iterator[None]:
    """Turn an operating-system error into one that names the file: `with explained("write", path)`."""
    try:
        yield
    except OSError as error:
        cure = _CURES.get(error.errno or 0, "Check the path.")
        raise BadInput(f"Cannot {action} {path}: {error.strerror or error}. {cure}") from error


def read_text(path: Path) -> str:
    """The text of a file as editors save it: UTF-8 or UTF-16, with or without a BOM, any line ending."""
    with explained("read", path):
        data = path.read_bytes()
    encoding = "utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
    try:
        return data.decode(encoding).replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        raise BadInput(f"{path} is not UTF-8 text (byte {error.start}). Save it as UTF-8.") from error


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except RecursionError:
        raise BadInput(f"{path} is nested too deeply to be read. Flatten its lists and tables.") from None
    except ValueError as error:  # besides TOMLDecodeError, a number with thousands of digits
        raise BadInput(f"{path} is not valid TOML: {error}. Mend that line.") from error


def read_versioned(path: Path, newest: int) -> dict[str, Any]:
    """A stored JSON document whose `format` this release understands."""
    try:
        document = json.loads(read_text(path))
    except (json.JSONDecodeError, RecursionError) as error:
        raise BadInput(f"{path} is not valid JSON: {error}. Mend it, or restore it from version control.") from error
    if not isinstance(document, dict) or not isinstance(document.get("format"), int):
        raise BadInput(f'{path} has no "format" number, so opgold did not write it. Restore it from version control.')
    if document["format"] > newest:
        raise BadInput(f"{path} has format {document['format']}; this opgold reads up to {newest}. Upgrade opgold.")
    return document


def write_atomically(path: Path, content: bytes | str) -> None:
    """Replace a file in one step, so that a reader sees the old content or the new and nothing between."""
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    with explained("write", path):
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(content.encode() if isinstance(content, str) else content)
            draft.replace(path)
        finally:
            with suppress(OSError):
                draft.unlink()


def shown(path: Path) -> str:
    """A path as short as it can be from here."""
    path, here = path.absolute(), Path.cwd()
    return (path.relative_to(here) if path.is_relative_to(here) else path).as_posix()


def cache_folder(*parts: str) -> Path:
    """A folder, created if need be, in the user's cache or under OPGOLD_CACHE."""
    from platformdirs import user_cache_dir

    folder = Path(os.environ.get("OPGOLD_CACHE") or user_cache_dir("opgold"), *parts).absolute()
    with explained("create the cache folder (OPGOLD_CACHE moves it)", folder):
        folder.mkdir(parents=True, exist_ok=True)
    return folder


@contextmanager
def locked(name: str) -> Iterator[None]:
    """Hold a lock that all of this user's opgold processes share. The system frees it if its holder dies."""
    from filelock import FileLock

    with FileLock(cache_folder("locks") / f"{hashlib.sha256(name.encode()).hexdigest()[:24]}.lock"):
        yield
