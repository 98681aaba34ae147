"""Android devices and emulators, through adb."""

import os
from collections.abc import Mapping
from dataclasses import replace

from opgold.devices.android import toolkit
from opgold.devices.android.adb import READY, Adb, describe_state, device_states, find_adb
from opgold.devices.android.checkup import AndroidCheckup
from opgold.devices.android.transport import AdbTransport, DeviceFolder
from opgold.devices.base import Device, Executor, Hardware, Notify
from opgold.devices.native.executor import START_TIMEOUT, Installation, RunnerExecutor, runner_takes
from opgold.devices.native.launcher import Launcher
from opgold.devices.native.steps import Step
from opgold.devices.processor import processor_facts
from opgold.errors import DeviceLost, Unavailable
from opgold.suite.target import Runtime

_PHYSICAL, _EMULATOR = "android", "android-emulator"
_ARCHITECTURES = {"arm64-v8a": "arm64", "x86_64": "x86_64", "armeabi-v7a": "arm", "x86": "x86"}
_LEVEL, _ABI, _MODEL = "ro.build.version.sdk", "ro.product.cpu.abi", "ro.product.model"
_FACTS = {
    "os": "ro.build.version.release",
    "manufacturer": "ro.product.manufacturer",
    "soc": "ro.soc.model",
    "fingerprint": "ro.build.fingerprint",
}
_TO_ATTACH = {
    _PHYSICAL: "No Android device is attached. Plug one in, with USB debugging on.",
    _EMULATOR: "No Android emulator is running. Start one with: emulator -avd NAME",
}


class Android(Device):
    def __init__(self, kind: str, serial: str | None, notify: Notify) -> None:
        super().__init__(kind, serial, notify)
        self._folder: DeviceFolder | None = None
        self._abi = ""

    @classmethod
    def attached(cls, kind: str) -> list[str]:
        program = find_adb()
        return [serial for serial, state in device_states(program).items() if _kind(program, serial, state) == kind]

    def supports(self, runtime: Runtime) -> bool:
        return runner_takes(runtime, "nnapi", "xnnpack")

    def connect(self) -> Hardware:
        try:
            return self._set_up(self._reach())
        except BaseException as failure:
            self.close()
            if isinstance(failure, DeviceLost):  # before any case, it is simply not to be had
                raise Unavailable(str(failure)) from failure
            raise

    def look(self) -> Hardware:
        """Without NNAPI's devices, which only the runner can list."""
        return self._identify(self._reach())

    def checkup(self) -> AndroidCheckup:
        return AndroidCheckup(lambda: self._choose(find_adb()), self._identify, self.notify)

    def executor(self, runtime: Runtime) -> Executor:
        assert self._folder
        return RunnerExecutor(runtime, self._folder.adb.serial, lambda: self._install(runtime.version))

    def close(self) -> None:
        if self._folder:
            self._folder.remove()
        self._folder = None

    def _reach(self) -> Adb:
        """Names all that is missing at once, so that setting up takes one round."""
        absent = toolkit.absent()
        try:
            adb = self._choose(find_adb())
        except Unavailable as missing:
            raise Unavailable(" ".join([str(missing), *absent])) from None
        if absent:
            raise Unavailable(" ".join(absent))
        return adb

    def _choose(self, program: str) -> Adb:
        states = device_states(program)
        kinds = {serial: _kind(program, serial, state) for serial, state in states.items()}
        preferred = os.environ.get("ANDROID_SERIAL")
        # adb's own variable picks one device, so it is no choice for the other kind.
        serial = self.serial or (preferred if preferred and kinds.get(preferred, self.kind) == self.kind else None)
        choices = ", ".join(f"--device {kind}:{each}" for each, kind in kinds.items())
        if serial is None:
            candidates = [each for each, kind in kinds.items() if kind == self.kind]
            if not candidates:
                raise Unavailable(_TO_ATTACH[self.kind] + (f" Or use {choices}." if choices else ""))
            if len(candidates) > 1:
                raise Unavailable(f"{len(candidates)} devices are attached. Pick one: {choices}.")
            serial = candidates[0]
        if serial not in states:
            raise Unavailable(f"adb lists no device {serial}. " + (f"Use {choices}." if choices else "Attach it."))
        if states[serial] != READY:
            raise Unavailable(describe_state(serial, states[serial]))
        if kinds[serial] != self.kind:
            raise Unavailable(f"{serial} is not an {self.kind} device. Use --device {kinds[serial]}:{serial}.")
        return Adb(program, serial)

    def _set_up(self, adb: Adb) -> Hardware:
        hardware = self._identify(adb)
        self._folder = DeviceFolder(adb, toolkit.parent_folder())
        self._folder.create()
        return replace(hardware, facts={**hardware.facts, "nnapi_devices": self._nnapi_devices()})

    def _identify(self, adb: Adb) -> Hardware:
        properties = adb.properties(_LEVEL, _ABI, _MODEL, *_FACTS.values())
        level, self._abi = properties.get(_LEVEL, ""), properties.get(_ABI, "")
        if not level.isdecimal() or int(level) < toolkit.OLDEST_API_LEVEL or self._abi not in _ARCHITECTURES:
            raise Unavailable(
                f"{adb.serial} has API level {level or 'none'} and ABI {self._abi or 'none'}. Use a device with level "
                f"{toolkit.OLDEST_API_LEVEL} or later, and one of {', '.join(_ARCHITECTURES)}."
            )
        facts = {
            "api_level": int(level),
            "abi": self._abi,
            **processor_facts(_ARCHITECTURES[self._abi], adb.try_shell("cat /proc/cpuinfo").text),
            **{fact: properties[name] for fact, name in _FACTS.items() if properties.get(name)},
        }
        model = properties.get(_MODEL) or "unknown"
        return Hardware("android", _ARCHITECTURES[self._abi], model, emulated=self.kind == _EMULATOR, facts=facts)

    def _nnapi_devices(self) -> list[Mapping[str, str]]:
        transport = self._transport(None)
        launcher = Launcher(transport, transport.adb.serial)
        (report,) = launcher.perform([Step("describe", START_TIMEOUT)])
        launcher.close()
        if report.status != "ok":
            raise Unavailable(f"Cannot list the NNAPI devices of {transport.adb.serial}: {report.message}. Restart it.")
        return list(report.details.get("nnapi_devices", ()))

    def _transport(self, version: str | None) -> AdbTransport:
        assert self._folder
        runner = toolkit.build_for(self._abi, toolkit.unpack(toolkit.find_aar(version), self._abi), self.notify)
        return AdbTransport(self._folder, self._folder.install(runner))

    def _install(self, version: str | None) -> Installation:
        assert self._folder
        library = toolkit.unpack(toolkit.find_aar(version), self._abi) / toolkit.LIBRARY
        return Installation(self._transport(version), self._folder.install(library))


def _kind(program: str, serial: str, state: str) -> str:
    if serial.startswith("emulator-"):
        return _EMULATOR
    if state != READY:
        return _PHYSICAL
    # An emulator that was reached with `adb connect` has an address for a serial.
    flags = Adb(program, serial).try_shell("getprop ro.kernel.qemu; getprop ro.boot.qemu").output.split()
    return _EMULATOR if b"1" in flags else _PHYSICAL
