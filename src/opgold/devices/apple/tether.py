"""The connection to one iPad or iPhone, and its one foreground, which all of a user's opgold processes share."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from opgold.devices.apple import discovery, xcode
from opgold.devices.apple.discovery import Listed
from opgold.devices.apple.settings import Signing
from opgold.devices.apple.xcode import App, Project
from opgold.devices.base import Notify
from opgold.errors import DeviceLost, OpgoldError, Unavailable
from opgold.files import cache_folder, locked, read_text, write_atomically
from opgold.runtimes.coreml.devicectl import DevicectlFailed, result_of

KILLED = (
    "{name} killed the app before it had finished. Leave the app in front and the device unlocked, and run again. "
    "If it is always the same case, its model needs more memory than iOS gives an app."
)
_NOT_IN_FRONT = (
    "The app was launched on {name}, but did not come to the front within {seconds:g} s. Wake its screen, dismiss any "
    "alert on it, and run again."
)
START_TIMEOUT = 60.0  # for an app to show a sign of life
_INSTALL_TIMEOUT = 600.0


class Tether:
    def __init__(self, device: Listed, signing: Signing, xcode_version: str, notify: Notify) -> None:
        self.device, self._signing, self._xcode, self._notify = device, signing, xcode_version, notify
        self._built: dict[str, App | OpgoldError] = {}
        self._installed: set[str] = set()  # by this process: an earlier run's app may have been deleted since

    def build(self, project: Project) -> App:
        """A failure is remembered, or each variant of a runtime would wait for it afresh."""
        if project.digest not in self._built:
            try:
                app = xcode.signed_app(project, self._signing, self.device.udid, self._xcode, self._notify)
                self._built[project.digest] = app
            except OpgoldError as failure:
                self._built[project.digest] = failure
        if isinstance(built := self._built[project.digest], OpgoldError):
            raise built
        return built

    @contextmanager
    def using(self, app: App, purpose: str) -> Iterator[None]:
        """Have the device to oneself, with this build of the app on it. iOS suspends an app that is not in front."""
        with locked(f"apple {self.device.udid}"):
            try:
                self._install(app)
                yield
            except DevicectlFailed as failure:
                raise self.diagnose(purpose, str(failure)) from None

    def check(self) -> None:
        """Raises `DeviceLost` if the device can no longer be used."""
        try:
            discovery.wake(self.device)
        except Unavailable as cause:
            raise DeviceLost(str(cause)) from None

    def diagnose(self, purpose: str, words: str) -> DeviceLost:
        if cause := discovery.cause_in(words, self.device):
            return DeviceLost(cause)
        try:
            self.check()
        except DeviceLost as lost:
            return lost
        advice = f"{self.device} answers now, perhaps over Wi-Fi. Check its cable, and run again."
        return DeviceLost(f"Cannot {purpose}: {words.rstrip('.')}. {advice}")

    def never_started(self, seconds: float) -> DeviceLost:
        try:
            self.check()
        except DeviceLost as lost:
            return lost
        return DeviceLost(_NOT_IN_FRONT.format(name=self.device, seconds=seconds))

    def remove(self, app: App) -> None:
        """Uninstall an app with its files, unless it is the last: iOS would then forget that it trusts the team."""
        with locked(f"apple {self.device.udid}"), suppress(DevicectlFailed):
            note = self._note(app)
            if note.exists() and len(list(note.parent.glob(f"{self._signing.bundle_prefix}.*"))) > 1:
                note.unlink()
                result_of("device uninstall app", self.device.identifier, [app.bundle])

    def _install(self, app: App) -> None:
        """All releases share one identifier, since a free account may have only three apps on a device."""
        note = self._note(app)
        if app.bundle not in self._installed or not note.exists() or read_text(note) != str(app.path):
            note.unlink(missing_ok=True)
            result_of("device install app", self.device.identifier, [app.path], _INSTALL_TIMEOUT)
            write_atomically(note, str(app.path))
            self._installed.add(app.bundle)

    def _note(self, app: App) -> Path:
        """The file that names the build that is on the device."""
        return cache_folder("installed", self.device.udid) / app.bundle
