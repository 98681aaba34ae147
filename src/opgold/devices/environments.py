"""One virtual environment for each release of a runtime, made on demand in the user's cache and then reused.

An environment counts only once its marker file exists, and that is written last. So an install that was cut short
is made again, and a finished one needs no network. Each use checks what it really holds, and an altered one is made
again too.
"""

import fcntl
import hashlib
import json
import platform
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_version
from packaging.version import Version

from opgold.devices import installed
from opgold.devices.base import Notify
from opgold.devices.cpu_torch import cpu_builds, for_cpu, install
from opgold.errors import Unavailable
from opgold.files import cache_folder, explained, locked, write_atomically
from opgold.spec import Spec
from opgold.suite.target import Runtime, parse_version

_MARKER = "opgold-environment.json"


class NoSuchRelease(Unavailable):
    """It does not exist, has no wheel here, or cannot be downloaded or installed as it is."""


@dataclass(frozen=True)
class Release:
    spec: Spec
    version: Version
    pins: tuple[str, ...]

    def __str__(self) -> str:
        return f"{self.spec.distribution} {self.version}"

    @property
    def requirements(self) -> list[str]:
        return [*map(for_cpu, (f"{self.spec.distribution}=={self.version}", "numpy", *self.pins))]

    @property
    def folder(self) -> Path:
        recipe = hashlib.sha256(repr((self.pins, platform.machine())).encode()).hexdigest()[:8]
        return cache_folder("environments") / f"{self.spec.distribution}-{canonicalize_version(self.version)}-{recipe}"


@dataclass(frozen=True)
class Environment:
    folder: Path
    distribution: str
    version: str
    python: str | None  # None if its install was cut short


def release_for(runtime: Runtime) -> Release | None:
    """What must be installed for this runtime, or None if opgold's own environment will do."""
    spec = runtime.spec
    wanted = runtime.version or spec.own_environment
    if wanted is None:
        return None
    if spec.distribution is None:
        raise Unavailable(f"{spec.name} is not a Python package, so opgold cannot install {wanted}. Leave out ==.")
    version = Version(wanted)
    pins = tuple(
        pin
        for variant, versions, needs in spec.pins
        if variant in ("*", runtime.variant) and SpecifierSet(versions).contains(version, prereleases=True)
        for pin in needs
    )
    with suppress(metadata.PackageNotFoundError):
        if not pins and parse_version(metadata.version(spec.distribution)) == version:
            return None
    return Release(spec, version, pins)


@contextmanager
def using(release: Release, notify: Notify) -> Iterator[Path]:
    """The release's interpreter. `remove` leaves the environment alone meanwhile."""
    folder = release.folder
    python = folder / "bin" / "python"
    licence = release.spec.licence and f". {release.spec.licence}"
    with ExitStack() as held:
        with locked(str(folder)):
            if not (folder / _MARKER).is_file():
                notify(f"Installing {release}{licence}")
                _make(release)
            elif fault := _fault(release):
                if not _retire(folder):
                    raise NoSuchRelease(
                        f"The environment of {release} must be made again, since {fault}, but another run is using "
                        "it. Run again when that has ended."
                    )
                notify(f"Installing {release} again, since {fault}{licence}")
                _make(release)
            fcntl.flock(held.enter_context((folder / _MARKER).open()), fcntl.LOCK_SH)
        yield python


def is_made(runtime: Runtime) -> bool:
    """Whether it can start without an install."""
    release = release_for(runtime)
    return release is None or (release.folder / _MARKER).is_file()


def cure_for(runtime: Runtime) -> str:
    """What to do about a runtime that does not start, or is not what it should be."""
    if runtime.python or (release := release_for(runtime)) is None:
        return "Mend its installation."
    return f"Run `opgold envs --clean {runtime.label}=={release.version}`, and it will be installed again."


def confirm_release(runtime: Runtime, reported: str) -> None:
    """A package's metadata can say one release while another's code is imported, as through PYTHONPATH."""
    found = parse_version(reported)
    if runtime.version and found and Version(found.base_version) != Version(Version(runtime.version).base_version):
        raise NoSuchRelease(f"{runtime} was asked for, but release {reported} started. {cure_for(runtime)}")


def made() -> list[Environment]:
    found = []
    for folder in cache_folder("environments").glob("*-*-*"):
        distribution, version, _ = folder.name.rsplit("-", 2)
        python = None
        with suppress(OSError, ValueError, KeyError):
            marker = json.loads((folder / _MARKER).read_text())
            version, python = marker["version"], marker["python"]
        if parse_version(version):
            found.append(Environment(folder, distribution, version, python))
    return sorted(found, key=lambda each: (each.distribution, Version(each.version)))


def remove(environment: Environment) -> bool:
    """Delete it, unless a run is using it."""
    with locked(str(environment.folder)), explained("remove", environment.folder):
        if not _retire(environment.folder):
            return False
        shutil.rmtree(environment.folder)
    return True


def _retire(folder: Path) -> bool:
    """Take the marker away, unless a run is using the environment."""
    marker = folder / _MARKER
    with explained("remove", marker), suppress(FileNotFoundError), marker.open() as held:
        try:
            fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        marker.unlink()
    return True


def _fault(release: Release) -> str | None:
    try:
        recorded = json.loads((release.folder / _MARKER).read_text()).get("packages")  # older markers have none
    except (OSError, ValueError, AttributeError):
        return f"its {_MARKER} is damaged"
    return installed.fault(release.folder, release.requirements, recorded)


def _finish(release: Release, python: str) -> None:
    folder = release.folder
    if fault := installed.fault(folder, release.requirements):
        shutil.rmtree(folder, ignore_errors=True)
        # uv links files from its cache, so one that was edited in an environment is altered there too.
        cure = f"Run `uv cache clean {release.spec.distribution}`, and check the package index."
        raise NoSuchRelease(f"The new environment of {release} is unusable, since {fault}. {cure}")
    marker = {"version": str(release.version), "python": python, "packages": list(installed.packages(folder))}
    write_atomically(folder / _MARKER, json.dumps(marker))


def _make(release: Release) -> None:
    from opgold.devices.releases import nearest, pythons_for
    from opgold.devices.uv_client import UvFailed, run_uv

    spec, folder = release.spec, release.folder
    tried: dict[str, UvFailed] = {}
    for others in (False, True):
        for python in pythons_for(spec, others=others):
            minor = f"{python.version.major}.{python.version.minor}"
            if minor in tried:
                continue
            try:
                shutil.rmtree(folder, ignore_errors=True)
                run_uv("venv", "--quiet", "--no-project", "--python", python.path, str(folder))
                target = ("--python", str(folder / "bin" / "python"), "--only-binary", str(spec.distribution))
                unasked = cpu_builds(target, release.requirements) if spec.runs_on else []
                install(target, [*release.requirements, *unasked])
            except UvFailed as failure:
                shutil.rmtree(folder, ignore_errors=True)
                if not failure.unsolvable:
                    advice = "Check the network, the disk and the package index."
                    close = [each.version for each in made() if each.distribution == spec.distribution and each.python]
                    close.sort(key=lambda text: abs(Version(text).minor - release.version.minor))
                    ready = f" Nearest releases already here: {', '.join(close[:3])}." if close else ""
                    raise NoSuchRelease(
                        f"{release} could not be downloaded: {failure.cause}. {advice}{ready}"
                    ) from None
                if f"no version of {spec.distribution}" in failure.cause or "was not found in" in failure.cause:
                    close_ones = nearest(spec, release.version)
                    raise NoSuchRelease(f"{release} does not exist on the package index.{close_ones}") from None
                tried[minor] = failure
            else:
                _finish(release, minor)
                return
    if not tried:
        raise NoSuchRelease(f"{release} needs Python {spec.python}, and none is installed. Try: uv python install")
    cause = next(iter(tried.values())).cause
    why = "has no wheel" if "wheel" in cause else f"cannot be installed ({cause})"
    where = f"for {platform.machine()} and the installed Pythons ({', '.join(tried)})"
    raise NoSuchRelease(f"{release} {why} {where}.{nearest(spec, release.version)}")
