"""The adb program: which devices it sees, and commands on one of them."""

import os
import re
import shutil
from pathlib import Path

from opgold.devices.native.programs import Ran, run_program
from opgold.errors import DeviceLost, Unavailable

READY = "device"
_TIMEOUT = 60.0
_COPY_TIMEOUT = 1800.0
_STATUS = "opgold-status"
_CURES = {
    "unauthorized": "Unlock it and accept the USB debugging prompt.",
    "authorizing": "Unlock it and accept the USB debugging prompt.",
    "offline": "Plug it in again, or run: adb reconnect offline",
    "connecting": "Wait until it has connected.",
    "no permissions": "Give your user access to it, with a udev rule or the plugdev group.",
}


def sdk_folders() -> list[Path]:
    return [Path(folder) for name in ("ANDROID_HOME", "ANDROID_SDK_ROOT") if (folder := os.environ.get(name))]


def find_adb() -> str:
    for candidate in ("adb", *(str(sdk / "platform-tools" / "adb") for sdk in sdk_folders())):
        if found := shutil.which(candidate):
            return found
    raise Unavailable("adb is not on the PATH (apt-get install adb, or set ANDROID_HOME to your Android SDK).")


def device_states(program: str) -> dict[str, str]:
    """By serial, which may hold spaces."""
    listed = run_program([program, "devices"], _TIMEOUT)
    if listed.status != 0:
        raise Unavailable(f"`adb devices` failed: {listed.errors.strip()}. Run `adb kill-server`, and try again.")
    return dict(re.findall(r"^(.+)\t(.+?)\r?$", listed.text, re.MULTILINE))


def describe_state(serial: str, state: str) -> str:
    """Why a device that adb lists cannot be used."""
    known = next((name for name in _CURES if state.startswith(name)), None)
    return f"adb lists {serial} as {known or state}. {_CURES[known] if known else 'Start Android on it.'}"


class Adb:
    """One device. Every method raises `DeviceLost` if it cannot do its work."""

    def __init__(self, program: str, serial: str) -> None:
        self.program, self.serial = program, serial

    def try_shell(self, script: str, timeout: float = _TIMEOUT) -> Ran:
        """Never raises. The status is printed, since adb's own does not tell a failed command from a lost device."""
        ran = self._call("shell", "-T", f"{script}; echo {_STATUS} $? >&2", timeout=timeout)
        ended = re.search(rf"{_STATUS} (\d+)\s*\Z", ran.errors)
        return (
            Ran(int(ended[1]), ran.output, ran.errors[: ended.start()]) if ended else Ran(None, ran.output, ran.errors)
        )

    def shell(self, script: str, purpose: str) -> str:
        ran = self.try_shell(script)
        if ran.status != 0:
            raise self.diagnose(purpose, ran.errors)
        return ran.text

    def push(self, local: Path, remote: str) -> None:
        ran = self._call("push", str(local.absolute()), remote, timeout=_COPY_TIMEOUT)
        if ran.status != 0:
            raise self.diagnose(f"copy to {remote}", _complaint(ran))

    def pull(self, remote: str, local: Path) -> bool:
        """Whether the file exists."""
        ran = self._call("pull", remote, str(local), timeout=_COPY_TIMEOUT)
        if ran.status != 0 and not re.search("No such file|does not exist", _complaint(ran)):
            raise self.diagnose(f"copy {remote} back", _complaint(ran))
        return ran.status == 0

    def properties(self, *names: str) -> dict[str, str]:
        """Only these, since the doctor keeps every answer and vendors put serial numbers under any name."""
        script = f'for name in {" ".join(names)}; do echo "[$name]: [$(getprop $name)]"; done'
        listing = self.shell(script, "read its Android properties")
        return dict(re.findall(r"^\[(.+?)\]: \[(.*?)\]\r?$", listing, re.MULTILINE | re.DOTALL))

    def diagnose(self, purpose: str, words: str) -> DeviceLost:
        """The error for a command that failed, with the cause that the user can act on."""
        try:
            state = device_states(self.program).get(self.serial)
        except Unavailable:
            state = None
        if state != READY:
            now = describe_state(self.serial, state) if state else "adb no longer lists it. Connect it again."
            return DeviceLost(f"Lost the connection to {self.serial} while trying to {purpose}. {now}")
        if "No space left" in words:
            return DeviceLost(f"The disk of {self.serial} is full, so opgold cannot {purpose}. Free some space on it.")
        cause = words.strip()[-500:] or "the connection was cut"
        return DeviceLost(f"Cannot {purpose} on {self.serial}: {cause}. Check the device and its cable, and run again.")

    def _call(self, *arguments: str, timeout: float) -> Ran:
        return run_program([self.program, "-s", self.serial, *arguments], timeout)


def _complaint(ran: Ran) -> str:
    """adb prints the errors of a copy on either stream, among its progress lines."""
    lines = ran.said.splitlines()
    return " ".join([line for line in lines if "error" in line] or lines)
