"""Finds Xcode, and has it build and sign an app, once."""

import platform
import plistlib
import re
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from opgold.devices.apple.settings import Signing
from opgold.devices.base import Notify
from opgold.devices.native.cache import cached, digest
from opgold.devices.native.programs import BUILD_TIMEOUT, run_program
from opgold.errors import OpgoldError, Unavailable
from opgold.files import locked

OLDEST_IOS = 17  # the first that devicectl reaches
_OLDEST_XCODE = 16  # the first that can open ModelRunner's project
_QUOTED_LINES = 10
_ABOUT_SIGNING = r"No Accounts?\b|signing|provisioning profile|Bundle Identifier|cannot be registered|errSec"
_CURES = {
    r"No Accounts?\b|No signing certificate": "Sign in to the team under Xcode > Settings > Accounts.",
    r"Failed Registering Bundle Identifier|cannot be registered": "Set a `bundle-prefix` under [tool.opgold.apple].",
    r"errSecInternalComponent": "Unlock the keychain: security unlock-keychain",
    r"Unable to find a (destination|device)|is not installed": (
        "Install the iOS platform (xcodebuild -downloadPlatform iOS), and keep the device connected and unlocked."
    ),
}


@dataclass(frozen=True)
class Project:
    """An app's sources."""

    name: str  # its scheme, and the end of its bundle identifier
    digest: str  # changes when the app would
    write: Callable[[Path], Path]  # puts it into a folder, and returns its .xcodeproj or .xcworkspace


@dataclass(frozen=True)
class App:
    path: Path
    bundle: str


class SigningFailed(OpgoldError):
    """Xcode stopped for want of an account, a certificate or a profile."""


def find_xcode(kind: str) -> str:
    """Xcode's version and build, if it is recent enough."""
    major, version = ask_xcode(kind)
    if major < _OLDEST_XCODE:
        raise Unavailable(f"Xcode {major} is too old. Install Xcode {_OLDEST_XCODE} or later.")
    return version


def ask_xcode(kind: str) -> tuple[int, str]:
    if platform.system() != "Darwin":
        raise Unavailable(
            f"--device {kind} needs a Mac with Xcode, and this machine runs {platform.system()}. Here, leave out "
            "--device to run on this machine (coreml:emulated stands for Core ML), or use --device arm64-a76 for an "
            f"emulated ARM64 core. `opgold devices` lists all that can run, and pytest's --collect-only what {kind} "
            "would run."
        )
    ran = run_program(["xcodebuild", "-version"], 120)
    version = re.search(r"^Xcode (\d+)\S*\s+Build version \S+", ran.text, re.MULTILINE)
    if ran.status != 0 or not version:
        raise Unavailable(
            f"--device {kind} needs Xcode, and the command line tools alone are not enough. Install it from the App "
            "Store, open it once, and run: sudo xcode-select --switch /Applications/Xcode.app\n"
            f"xcodebuild says: {ran.said}"
        )
    return int(version[1]), " ".join(version[0].split())


def build_failure(what: str, said: str) -> OpgoldError:
    """Never `Unavailable`: that would only skip the cases."""
    lines = said.strip().splitlines()
    quoted = "\n".join(list(dict.fromkeys(line for line in lines if "error" in line.lower()) or lines)[-_QUOTED_LINES:])
    cure = next((cure for pattern, cure in _CURES.items() if re.search(pattern, said)), "Mend what it names.")
    kind = SigningFailed if re.search(_ABOUT_SIGNING, quoted, re.IGNORECASE) else OpgoldError
    return kind(f"Xcode cannot build {what}. {cure}\n{quoted}")


def signed_app(project: Project, signing: Signing, udid: str, xcode: str, notify: Notify) -> App:
    """Built for each device, since a provisioning profile lists the devices that it is good for."""
    bundle = f"{signing.bundle_prefix}.{project.name}"

    def build(folder: Path) -> None:
        notify(f"Building and signing {bundle}.")
        with tempfile.TemporaryDirectory() as scratch:
            source, products = project.write(Path(scratch, "source")), Path(scratch, "products")
            command = [
                *("xcodebuild", "-workspace" if source.suffix == ".xcworkspace" else "-project", str(source)),
                *("-scheme", project.name, "-configuration", "Release", "-sdk", "iphoneos"),
                *("-destination", f"platform=iOS,id={udid}", "-derivedDataPath", f"{scratch}/derived"),
                *("-allowProvisioningUpdates", "-allowProvisioningDeviceRegistration"),
                *(f"SYMROOT={products}", "CODE_SIGN_STYLE=Automatic", f"DEVELOPMENT_TEAM={signing.team}"),
                *(f"PRODUCT_BUNDLE_IDENTIFIER={bundle}", "build"),
            ]
            ran = run_program(command, BUILD_TIMEOUT)
            built = min(products.glob("Release-iphoneos/*.app"), default=None)
            if ran.status != 0 or built is None:
                raise build_failure(f"{bundle} for the team {signing.team}", ran.said)
            shutil.move(built, folder)

    name = f"{project.name}-{digest([], project.digest, bundle, signing.team, udid, xcode)}"
    with locked(f"signing {name}"):
        folder = cached(name, build)
        if _has_expired(next(folder.glob("*.app"))):
            shutil.rmtree(folder)
        return App(next(cached(name, build).glob("*.app")), bundle)


def _has_expired(app: Path) -> bool:
    """A free account's profile lasts a week. It is a property list inside a signature."""
    profile = app / "embedded.mobileprovision"
    found = re.search(rb"<\?xml.*</plist>", profile.read_bytes(), re.DOTALL) if profile.is_file() else None
    return bool(found and plistlib.loads(found[0])["ExpirationDate"].replace(tzinfo=UTC) <= datetime.now(UTC))
