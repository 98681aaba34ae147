"""iPads and iPhones, through devicectl, and the iOS simulator, through simctl."""

import platform
from contextlib import ExitStack

from opgold.devices.apple import discovery, runner_project, settings, simulator
from opgold.devices.apple.checkup import IosCheckup, SimulatorCheckup
from opgold.devices.apple.model_runner import ModelRunnerExecutor
from opgold.devices.apple.runner_app import AppExecutor, AppTransport
from opgold.devices.apple.tether import Tether
from opgold.devices.apple.xcode import find_xcode
from opgold.devices.base import Device, Executor, Hardware, Notify
from opgold.devices.native.executor import Installation, RunnerExecutor, runner_takes
from opgold.errors import Unavailable
from opgold.suite.target import Runtime

_ACCELERATORS = ("coreml", "xnnpack")


class IosDevice(Device):
    _tether: Tether

    def __init__(self, kind: str, serial: str | None, notify: Notify) -> None:
        super().__init__(kind, serial, notify)
        self._transports: dict[str | None, AppTransport] = {}  # by release

    @classmethod
    def attached(cls, kind: str) -> list[str]:
        find_xcode(kind)
        return [each.udid for each in discovery.list_devices() if each.kind == kind and each.in_reach]

    def supports(self, runtime: Runtime) -> bool:
        return runner_takes(runtime, *_ACCELERATORS) or runtime.label == "coreml"

    def connect(self) -> Hardware:
        xcode = find_xcode(self.kind)
        missing = []  # named together, so that setting up takes one round
        try:
            device = discovery.wake(discovery.choose(self.kind, self.serial))
        except Unavailable as cause:
            missing.append(str(cause))
        try:
            signing = settings.signing()
        except Unavailable as cause:
            missing.append(str(cause))
        if missing:
            raise Unavailable(" ".join(missing))
        if not settings.xcframeworks():  # Core ML itself needs none
            self.notify("No `xcframework` is set under [tool.opgold.apple], so ONNX Runtime's cases will be skipped.")
        self._tether = Tether(device, signing, xcode, self.notify)
        # Of the chips that run iOS 17, those without a Neural Engine are also those without fp16 arithmetic.
        modern = device.has_neural_engine
        facts = {"os": device.os, "xcode": xcode, "neural_engine": modern, "native_fp16": modern}
        return Hardware("ios", "arm64", device.product_type, facts=facts)

    def checkup(self) -> IosCheckup:
        return IosCheckup(self.kind, self.serial, self.notify)

    def executor(self, runtime: Runtime) -> Executor:
        if not runner_takes(runtime, *_ACCELERATORS):
            return ModelRunnerExecutor(runtime, self._tether, self.notify)
        return AppExecutor(runtime, str(self._tether.device), lambda: self._install(runtime.version))

    def close(self) -> None:
        while self._transports:
            self._transports.popitem()[1].close()

    def _install(self, version: str | None) -> Installation:
        if version not in self._transports:
            project = runner_project.app_project(settings.find_slice(version, "arm64", simulator=False))
            self._transports[version] = AppTransport(self._tether, self._tether.build(project))
        return Installation(self._transports[version])


class IosSimulator(Device):
    _simulator: simulator.Simulated
    _xcode: str

    def __init__(self, kind: str, serial: str | None, notify: Notify) -> None:
        super().__init__(kind, serial, notify)
        self._arch = "x86_64" if platform.machine() == "x86_64" else "arm64"
        self._cleanup = ExitStack()

    @classmethod
    def attached(cls, kind: str) -> list[str]:
        find_xcode(kind)
        return [each.udid for each in simulator.list_simulators() if each.booted]

    def supports(self, runtime: Runtime) -> bool:
        return runner_takes(runtime, *_ACCELERATORS)

    def connect(self) -> Hardware:
        self._xcode = find_xcode(self.kind)
        settings.find_slice(None, self._arch, simulator=True)  # nothing runs here without it
        self._simulator = found = simulator.reach(self.serial, self.notify)
        facts = {"os": found.os, "xcode": self._xcode, "neural_engine": False}
        return Hardware("ios", self._arch, f"{found.name} simulator", emulated=True, facts=facts)

    def checkup(self) -> SimulatorCheckup:
        return SimulatorCheckup(self.kind, self.serial, self.notify, self._arch)

    def executor(self, runtime: Runtime) -> Executor:
        return RunnerExecutor(runtime, f"the simulator {self._simulator.name}", lambda: self._install(runtime.version))

    def close(self) -> None:
        self._cleanup.close()

    def _install(self, version: str | None) -> Installation:
        runtime = settings.find_slice(version, self._arch, simulator=True)
        runner = runner_project.simulator_program(runtime, self._arch, self._xcode, self.notify)
        transport = simulator.SimulatorTransport(self._simulator, runner)
        self._cleanup.callback(transport.close)
        return Installation(transport)
