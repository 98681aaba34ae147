"""Finds an iPad or iPhone through devicectl, and says what keeps it from being used."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from opgold.devices.apple.xcode import OLDEST_IOS
from opgold.errors import Unavailable
from opgold.runtimes.coreml import devicectl
from opgold.runtimes.coreml.devicectl import DevicectlFailed, result_of

NAMES = {"ipad": "iPad", "iphone": "iPhone"}
# The first product families with an A12, whose Neural Engine is the first that Core ML can use.
_FIRST_WITH_NEURAL_ENGINE = {"ipad": 8, "iphone": 11}

UNPAIRED = "{name} is not paired with this Mac. Unlock it, run `xcrun devicectl manage pair --device {id}`, tap Trust."
LOCKED = "{name} is locked. Unlock it, and set Settings > Display & Brightness > Auto-Lock to Never."
NO_DEVELOPER_MODE = (
    "Developer Mode is off on {name}. Turn it on under Settings > Privacy & Security > Developer Mode, and confirm "
    "after the restart."
)
OUT_OF_REACH = "{name} is out of reach. Plug its cable in, unlock it, and run again."
_BY_DEVICECTLS_WORDS = {
    devicectl.LOCKED: LOCKED,
    devicectl.NO_DEVELOPER_MODE: NO_DEVELOPER_MODE,
    devicectl.UNTRUSTED: (
        "{name} does not trust the app's developer yet. Trust them under Settings > General > VPN & Device Management."
    ),
    "unable to locate a device": OUT_OF_REACH,
    devicectl.FULL: "{name} is full. Free some space on it, and run again.",
}


@dataclass(frozen=True)
class Listed:
    """A device as devicectl knows it."""

    identifier: str
    udid: str
    name: str
    kind: str
    product_type: str
    os: str
    paired: bool
    in_reach: bool  # a tunnel that is "disconnected" only sleeps
    developer_mode: str

    @classmethod
    def read(cls, entry: Mapping[str, Any]) -> "Listed | None":
        """None for a simulator. From JSON version 5 the fields are under `properties`, and the old ones may be gone."""

        def field(group: str, old_group: str, key: str, old_key: str = "") -> Any:
            new = entry.get("properties", {}).get(group, {}).get(key)
            return new or entry.get(f"{old_group}Properties", {}).get(old_key or key) or ""

        if field("hardware", "hardware", "reality") == "simulated":
            return None
        os, mode = field("software", "device", "osVersionNumber"), field("state", "device", "developerModeStatus")
        return cls(
            identifier=entry["identifier"],
            udid=field("hardware", "hardware", "udid") or entry["identifier"],
            name=field("state", "device", "name"),
            kind=field("hardware", "hardware", "deviceType").lower(),
            product_type=field("hardware", "hardware", "productType"),
            os=os if isinstance(os, str) else os.get("stringValue", ""),
            paired=field("connection", "connection", "pairingState") == "paired",
            in_reach=field("connection", "connection", "state", "tunnelState") != "unavailable",
            developer_mode=mode if isinstance(mode, str) else next(iter(mode)),
        )

    @property
    def ios(self) -> tuple[int, ...]:
        return tuple(map(int, re.findall(r"\d+", self.os)))

    @property
    def has_neural_engine(self) -> bool:
        family = re.search(r"\d+", self.product_type)
        return bool(family and int(family[0]) >= _FIRST_WITH_NEURAL_ENGINE[self.kind])

    def say(self, message: str) -> str:
        return message.format(name=self, id=self.udid)

    def __str__(self) -> str:
        return f'{NAMES[self.kind]} "{self.name or self.udid}"'


def list_devices() -> list[Listed]:
    try:
        entries = result_of("list devices", None).get("devices", ())
    except DevicectlFailed as failure:
        raise Unavailable(f"devicectl cannot list the devices: {failure} Run: xcodebuild -runFirstLaunch") from None
    return [device for device in map(Listed.read, entries) if device and device.kind in NAMES]


def choose(kind: str, serial: str | None) -> Listed:
    """`serial` is a UDID, devicectl's identifier or the device's name."""
    known = list_devices()
    choices = ", ".join(f"--device {each.kind}:{each.udid} ({each.name})" for each in known if each.in_reach)
    if serial:
        found = [each for each in known if serial.lower() in map(str.lower, (each.udid, each.identifier, each.name))]
    else:
        found = [each for each in known if each.kind == kind]
    # The Mac remembers every device that it was ever paired with.
    found = [each for each in found if each.in_reach] or found
    if not found:
        raise Unavailable(
            f"No {NAMES[kind]} {f'called {serial} ' if serial else ''}is connected. Plug in one that has iOS "
            f"{OLDEST_IOS} or later, and unlock it." + (f" Or use {choices}." if choices else "")
        )
    if len(found) > 1 and found[0].in_reach:
        raise Unavailable(f"{len(found)} {NAMES[kind]}s are connected. Pick one: {choices}.")
    if found[0].kind != kind:
        raise Unavailable(f"{serial} is not an {NAMES[kind]}. Use --device {found[0].kind}:{found[0].udid}.")
    return found[0]


def wake(device: Listed) -> Listed:
    """The device as it is now, ready for use."""
    need_recent(device)
    device = reach(device)
    need_developer_mode(device)
    need_unlocked(device)
    return device


def need_recent(device: Listed) -> None:
    if device.ios and device.ios < (OLDEST_IOS,):
        raise Unavailable(f"{device} has iOS {device.os}. Update it to {OLDEST_IOS} or later.")


def reach(device: Listed) -> Listed:
    """The device as it is now. A listing opens no tunnel, and repeats what was last seen."""
    if not device.paired:
        raise Unavailable(device.say(UNPAIRED))
    device = Listed.read(_ask("device info details", device)) or device
    if not device.in_reach:
        raise Unavailable(device.say(OUT_OF_REACH))
    return device


def need_developer_mode(device: Listed) -> None:
    if device.developer_mode == "disabled":
        raise Unavailable(device.say(NO_DEVELOPER_MODE))


def need_unlocked(device: Listed) -> bool:
    """Whether devicectl said so, and did not merely fail to say otherwise."""
    locked = _ask("device info lockState", device).get("passcodeRequired")
    if locked:
        raise Unavailable(device.say(LOCKED))
    return locked is not None


def _ask(command: str, device: Listed) -> Any:
    try:
        return result_of(command, device.identifier)
    except DevicectlFailed as failure:
        words = str(failure)
        raise Unavailable(cause_in(words, device) or f"{device.say(OUT_OF_REACH)} devicectl says: {words}") from None


def cause_in(words: str, device: Listed) -> str | None:
    """The cause and the cure, if these words of devicectl's are known."""
    return next((device.say(text) for clue, text in _BY_DEVICECTLS_WORDS.items() if clue in words.lower()), None)
