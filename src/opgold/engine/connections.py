"""Connects each device and starts each runtime once, and remembers those that could not be had."""

from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

from opgold.devices import find_device
from opgold.devices.base import Device, Executor, Hardware, Notify
from opgold.engine.cache import Memo
from opgold.errors import OpgoldError, Unavailable
from opgold.suite.target import Setting, Target


@dataclass(frozen=True, eq=False)
class Connection:
    """A target that is ready for jobs."""

    target: Target
    executor: Executor
    setting: Setting
    emulated: bool

    def environment(self) -> dict[str, Any]:
        setting = self.setting
        return {"system": setting.system, "arch": setting.arch, "hardware": setting.hardware, **setting.facts}


class Connections:
    def __init__(self, notify: Notify) -> None:
        self._notify = notify
        self._made = Memo()
        self._lost: dict[str, OpgoldError] = {}
        self._executors: list[Executor] = []
        self._cleanup = ExitStack()
        self.latest: dict[str, Connection] = {}  # for each format, the last one asked for that takes it

    def device(self, name: str) -> tuple[Device, Hardware]:
        def connect() -> tuple[Device, Hardware]:
            device = find_device(name, self._notify)
            self._cleanup.callback(device.close)
            return device, device.connect()

        if name in self._lost:
            raise self._lost[name].with_traceback(None)
        return self._made.once(name, connect)

    def get(self, target: Target) -> Connection:
        device, hardware = self.device(target.device)
        found = self._made.once((str(target.runtime), target.device), lambda: self._start(target, device, hardware))
        self.latest |= dict.fromkeys(target.runtime.spec.formats, found)
        return found

    def lose(self, device: str, error: OpgoldError) -> None:
        """Later tests get this error at once, rather than each waiting for a device that is gone."""
        self._lost[device] = error

    def forget_failures(self) -> None:
        """Try again for what could not be had. No job may be running."""
        if self._lost:
            self.close()
        self._made.forget_failures()

    def interrupt(self) -> None:
        for executor in self._executors:
            executor.interrupt()

    def close(self) -> None:
        self._made, self._lost, self._executors, self.latest = Memo(), {}, [], {}
        self._cleanup.close()

    def _start(self, target: Target, device: Device, hardware: Hardware) -> Connection:
        """A converter works on the host, but its setting is the device that what it makes is for."""
        runtime, runner = target.runtime, target.runtime.runner
        if not device.supports(runner):
            raise Unavailable(f"{runner.label} cannot run on {device.kind}. `opgold devices` says what can.")
        asked_for = runtime.requested or runtime.version or runtime.python
        if runtime.spec.own_environment and not (asked_for or runtime.spec.devices):  # to name its device is to ask
            raise Unavailable(f"{runtime.name} is a large install, so it runs only with --runtime {runtime.name}.")
        executor = (device if runner is runtime else self.device("host")[0]).executor(runtime)
        self._executors.append(executor)
        self._cleanup.callback(executor.close)
        build = executor.build()
        kind = "host" if device.kind in ("linux", "macos") else device.kind
        place = (kind, hardware.system, hardware.arch, hardware.model, {**hardware.facts, **build.facts})
        setting = Setting(runtime.name, runtime.variant, build.version, *place)
        return Connection(target, executor, setting, hardware.emulated or runner.variant in runner.spec.emulated)
