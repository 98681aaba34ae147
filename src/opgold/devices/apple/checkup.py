"""What `opgold doctor` checks on an iPad, an iPhone or the simulator before its first launch."""

from collections.abc import Sequence
from contextlib import closing

from opgold.devices.apple import discovery, runner_project, settings, simulator
from opgold.devices.apple.discovery import Listed
from opgold.devices.apple.model_runner import ModelRunnerExecutor
from opgold.devices.apple.private import private_in
from opgold.devices.apple.tether import Tether
from opgold.devices.apple.xcode import App, SigningFailed, ask_xcode, find_xcode
from opgold.devices.base import Notify
from opgold.devices.checkup import Checkup, NotApplicable, NotChecked
from opgold.errors import OpgoldError, Unavailable
from opgold.suite.target import Runtime


class _XcodeCheckup(Checkup):
    def __init__(self, kind: str, serial: str | None, notify: Notify) -> None:
        self._kind, self._serial, self._notify = kind, serial, notify

    def private(self, answers: Sequence[str]) -> set[str]:
        return private_in(answers)


class IosCheckup(_XcodeCheckup):
    _device: Listed
    _tether: Tether
    _apps: list[App]
    _unsigned: OpgoldError | None = None

    def tools(self) -> str:
        ask_xcode(self._kind)
        return "Xcode, and ONNX Runtime's xcframework" if settings.xcframeworks() else "Xcode, and no xcframework"

    def versions(self) -> str:
        xcode = find_xcode(self._kind)
        try:
            device = discovery.choose(self._kind, self._serial)
        except Unavailable:
            return f"{xcode}. No device tells its own yet."  # the next check says why
        discovery.need_recent(device)
        return f"{xcode}; iOS {device.os or 'of an unknown version'}"

    def pairing(self) -> str:
        self._device = discovery.reach(discovery.choose(self._kind, self._serial))
        return f"{self._device} is paired, and answers"

    def developer_mode(self) -> str:
        discovery.need_developer_mode(self._device)
        if self._device.developer_mode != "enabled":
            raise NotChecked("devicectl does not say whether it is on")
        return "on"

    def lock(self) -> str:
        if not discovery.need_unlocked(self._device):
            raise NotChecked("devicectl does not say whether it is locked")
        return "unlocked"

    def build(self) -> str:
        try:
            signing = settings.signing()
        except OpgoldError as failure:
            raise self._left_to_signing(failure) from None
        self._tether = Tether(self._device, signing, find_xcode(self._kind), self._notify)
        try:
            self._apps = self._build_apps()
        except SigningFailed as failure:
            raise self._left_to_signing(failure) from None
        return self._bundles()

    def signing(self) -> str:
        if self._unsigned:
            raise self._unsigned
        return f"by the team {settings.signing().team}"

    def install(self) -> str:
        for app in self._apps:
            with self._tether.using(app, f"install {app.bundle}"):
                pass
        return self._bundles()

    def _build_apps(self) -> list[App]:
        """One for each runtime that the user has. Core ML's is left out if coremltools is."""
        apps = []
        if settings.xcframeworks():
            runtime = settings.find_slice(None, "arm64", simulator=False)
            apps.append(self._tether.build(runner_project.app_project(runtime)))
        try:
            with closing(ModelRunnerExecutor(Runtime("coreml"), self._tether, self._notify)) as core_ml:
                apps.append(core_ml.app)
        except Unavailable:
            if not apps:
                raise
        return apps

    def _left_to_signing(self, failure: OpgoldError) -> NotChecked:
        self._unsigned = failure
        return NotChecked("Xcode builds only what it can sign")

    def _bundles(self) -> str:
        return ", ".join(app.bundle for app in self._apps)


class SimulatorCheckup(_XcodeCheckup):
    def __init__(self, kind: str, serial: str | None, notify: Notify, arch: str) -> None:
        super().__init__(kind, serial, notify)
        self._arch = arch

    def tools(self) -> str:
        ask_xcode(self._kind)
        self._runtime = settings.find_slice(None, self._arch, simulator=True)
        return "Xcode, and ONNX Runtime's xcframework"

    def versions(self) -> str:
        return f"{find_xcode(self._kind)}; iOS {simulator.reach(self._serial, self._notify).os}"

    def build(self) -> str:
        runner_project.simulator_program(self._runtime, self._arch, find_xcode(self._kind), self._notify)
        return f"the runner, for {self._arch}"

    def install(self) -> str:
        raise NotApplicable("the simulator runs it from the Mac's disk")
