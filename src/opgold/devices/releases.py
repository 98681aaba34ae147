"""Which releases of a runtime can be installed here."""

import hashlib
import json
import platform
import re
import time
from contextlib import suppress

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from opgold.devices.index_settings import index_settings
from opgold.devices.uv_client import Python, UvFailed, other_pythons, own_python, run_uv
from opgold.errors import BadInput
from opgold.files import cache_folder, write_atomically
from opgold.spec import Spec

_FRESH_SECONDS = 3600


def pythons_for(spec: Spec, *, others: bool) -> list[Python]:
    """The interpreters to try, opgold's own first. The others are looked for only when needed, as that is slow."""
    fits = SpecifierSet(spec.python).contains
    own = [own_python()] if fits(own_python().version) else []
    return own + ([python for python in other_pythons() if fits(python.version)] if others or not own else [])


def installable(spec: Spec, down_to: Version | None = None) -> list[Version]:
    """The final releases that have a wheel here, oldest first. Raises `UvFailed` if the index cannot be asked.

    They start at the oldest for the first Python, or at `down_to`. From there on, any installed Python will do.
    """
    listings = [found for python in pythons_for(spec, others=True) if (found := _listing(spec, python))]
    if not listings:
        return []
    oldest = min(listings[0][0], down_to or listings[0][0])
    return sorted({version for found in listings for version in found if version >= oldest})


def nearest(spec: Spec, wanted: Version) -> str:
    """A sentence that names the closest installable releases, or nothing if they are not known."""
    try:
        versions = installable(spec)
    except UvFailed:
        return ""
    close = [each for each in versions if each < wanted][-2:] + [each for each in versions if each > wanted][:2]
    return f" Nearest releases: {', '.join(map(str, close))}." if close else ""


def _listing(spec: Spec, python: Python) -> list[Version]:
    settings = index_settings()
    index = settings.config, sorted(settings.variables.items())
    key = hashlib.sha256(repr((python.version.release[:2], platform.machine(), index)).encode()).hexdigest()[:12]
    path = cache_folder("releases") / f"{spec.distribution}-{key}.json"
    remembered = None
    with suppress(OSError, ValueError, TypeError):
        remembered = [Version(text) for text in json.loads(path.read_text())]
        if time.time() - path.stat().st_mtime < _FRESH_SECONDS:
            return remembered
    try:
        versions = _ask_index(str(spec.distribution), python)
    except UvFailed:
        if remembered is None:
            raise
        return remembered
    with suppress(BadInput):
        write_atomically(path, json.dumps(list(map(str, versions))))
    return versions


def _ask_index(distribution: str, python: Python) -> list[Version]:
    """uv cannot list releases, so ask it again and again for the newest one below the last.

    That follows its every setting for indexes and credentials, and each answer after the first comes from its cache.
    """
    versions: list[Version] = []
    while True:
        requirement = distribution + (f"<{versions[0]}" if versions else "")
        flags = ["--no-deps", "--only-binary", ":all:", "--prerelease", "disallow", "--no-header", "--no-annotate"]
        flags.append("--offline" if versions else "--refresh")
        try:
            answer = run_uv("pip", "compile", "-", "--quiet", "--python", python.path, *flags, stdin=requirement)
        except UvFailed as failure:
            if failure.unsolvable or versions:
                return versions
            raise
        versions.insert(0, Version(re.split(r"==|[+\s]", answer)[1]))  # without a label such as +cpu
