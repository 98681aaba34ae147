"""The `[tool.opgold.apple]` settings: who signs the apps, and which ONNX Runtime goes into the runner."""

import plistlib
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.parsers.expat import ExpatError

from opgold import config
from opgold.devices.native.build import HEADER, configured_path
from opgold.errors import BadInput, Unavailable
from opgold.files import read_text

_XCFRAMEWORK = "onnxruntime.xcframework"
_WHERE = "under [tool.opgold.apple] in pyproject.toml"
_GET_XCFRAMEWORK = (
    f"Unpack the archive of the onnxruntime-c pod, and set `xcframework` {_WHERE}, or OPGOLD_APPLE_XCFRAMEWORK, "
    f"to its {_XCFRAMEWORK}."
)


@dataclass(frozen=True)
class Signing:
    team: str
    bundle_prefix: str


@dataclass(frozen=True)
class Slice:
    """ONNX Runtime for one platform, as a static library."""

    library: Path
    headers: Path


def signing() -> Signing:
    settings = _settings()
    team = settings.get("team")
    if not team:
        raise Unavailable(
            "No signing team is set, and iOS runs only signed apps. Sign in under Xcode > Settings > Accounts, and set "
            f"`team` {_WHERE}, or OPGOLD_APPLE_TEAM, to your team's ID."
        )
    if not isinstance(team, str) or not re.fullmatch(r"[A-Z0-9]{10}", team):
        raise BadInput(f'The signing team {team!r} is not a team ID. Give its 10 characters, as in "A1B2C3D4E5".')
    # An identifier belongs to the first team that registers it, so no default can serve two.
    prefix = settings.get("bundle-prefix", f"opgold.team-{team.lower()}")
    if not isinstance(prefix, str) or not re.fullmatch(r"[A-Za-z][A-Za-z0-9-]*(\.[A-Za-z0-9-]+)*", prefix):
        raise BadInput(f'The bundle-prefix {prefix!r} cannot begin an identifier. Write it like "com.example.opgold".')
    return Signing(team, prefix)


def xcframeworks() -> list[Path]:
    """The one that the user named, or all those in the folder that they named."""
    named = configured_path(_settings(), "xcframework")
    if named is None:
        return []
    found = [named] if named.suffix == ".xcframework" and named.is_dir() else sorted(named.rglob(_XCFRAMEWORK))
    if not found:
        raise BadInput(f"There is no {_XCFRAMEWORK} at {named}. {_GET_XCFRAMEWORK}")
    return found


def find_slice(version: str | None, arch: str, *, simulator: bool) -> Slice:
    """The release asked for, or the newest. Headers tell only the series, so a folder's name settles the rest."""
    slices = [_slice_of(each, arch, simulator) for each in xcframeworks()]
    if not slices:
        raise Unavailable(f"ONNX Runtime for iOS is missing. {_GET_XCFRAMEWORK}")
    if version is None:
        return max(reversed(slices), key=_series)
    fitting = [each for each in slices if version.split(".")[:2] == ["1", str(_series(each))]]
    if not fitting:
        held = ", ".join(f"1.{series}" for series in sorted(set(map(_series, slices))))
        raise Unavailable(f"`xcframework` has onnxruntime {held}, not {version}. Name a folder that holds that one.")
    return max(fitting, key=lambda each: version in str(each.library))


def _settings() -> dict[str, Any]:
    return config.section("apple")


def _slice_of(xcframework: Path, arch: str, simulator: bool) -> Slice:
    wanted = ("ios", "simulator" if simulator else None)
    try:
        frameworks = [
            xcframework / entry["LibraryIdentifier"] / entry["LibraryPath"]
            for entry in plistlib.loads((xcframework / "Info.plist").read_bytes())["AvailableLibraries"]
            if (entry["SupportedPlatform"], entry.get("SupportedPlatformVariant")) == wanted
            and arch in entry["SupportedArchitectures"]
        ]
    except (OSError, ValueError, ExpatError, KeyError, TypeError) as error:
        raise BadInput(f"Cannot read the Info.plist of {xcframework}: {error}. Unpack it again.") from error
    for framework in frameworks:
        found = Slice(framework / framework.stem, framework / "Headers")
        if found.library.is_file() and (found.headers / HEADER).is_file():
            return found
    platform = "the iOS simulator" if simulator else "iOS"
    raise BadInput(f"{xcframework} has no ONNX Runtime for {platform} on {arch}. {_GET_XCFRAMEWORK}")


def _series(found: Slice) -> int:
    """Release 1.N has API version N."""
    defined = re.search(r"#define ORT_API_VERSION (\d+)", read_text(found.headers / HEADER))
    return int(defined[1]) if defined else 0
