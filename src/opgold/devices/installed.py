"""Reads what a virtual environment really holds, without starting its Python."""

import csv
import os
from collections.abc import Sequence
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name


def packages(environment: Path) -> dict[str, Path]:
    """The metadata folder of each, by NAME-VERSION."""
    return {path.stem: path for path in sorted(environment.glob("lib/python*/site-packages/*.dist-info"))}


def fault(environment: Path, requirements: Sequence[str], recorded: Sequence[str] | None = None) -> str | None:
    """How it departs from the requirements, or from the packages that it was made with. None if it does not."""
    if not (environment / "bin" / "python").exists():  # a link, which breaks when that Python is uninstalled
        return "its Python is gone"
    found = packages(environment)
    wanted = [each for each in map(Requirement, requirements) if not each.marker]
    for requirement in wanted:
        name = canonicalize_name(requirement.name)
        named = [each for each in found if canonicalize_name(each.rpartition("-")[0]) == name]
        versions = [each.rpartition("-")[2] for each in named]
        if not versions:
            return f"it lacks {name}"
        if len(versions) > 1 or not requirement.specifier.contains(versions[0], prereleases=True):
            return f"it holds {name} {' and '.join(versions)}, not {requirement}"
        # Only the runtime's own files are looked at: those of its dependencies are many thousands.
        if requirement is wanted[0] and (file := _altered_file(found[named[0]])):
            return f"{file} is missing or altered"
    if recorded is not None and (changed := found.keys() ^ set(recorded)):
        return f"its packages have changed ({', '.join(sorted(changed)[:4])})"
    return None


def _altered_file(metadata: Path) -> str | None:
    """By size alone, since hashing a runtime would take longer than most runs."""
    site, file = str(metadata.parent), f"{metadata.name}/RECORD"
    try:
        for file, _, size in filter(None, csv.reader((metadata / "RECORD").read_text("utf-8").splitlines())):
            if size and not file.endswith(".pyc") and os.path.getsize(f"{site}/{file}") != int(size):
                return file
    except (OSError, ValueError):
        return file
    return None
