"""Two ARM64 cores under qemu-user, running ONNX Runtime's real ARM64 build: one with fp16 arithmetic, one without."""

import os
import platform
import shutil
import sys
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from packaging.version import Version

from opgold.devices.base import Device, Executor, Hardware, Notify
from opgold.devices.checkup import Checkup, building
from opgold.devices.native.build import absent_build_tools, absent_headers, build_runner, find_headers
from opgold.devices.native.cache import cached, digest
from opgold.devices.native.executor import Installation, RunnerExecutor, runner_takes
from opgold.devices.native.local import LocalTransport
from opgold.devices.native.programs import absent_programs, version_of
from opgold.devices.processor import processor_facts
from opgold.devices.uv_client import UvFailed, run_uv
from opgold.errors import Unavailable
from opgold.suite.target import Runtime, parse_version

_QEMU = "qemu-aarch64"
_COMPILER = "aarch64-linux-gnu-gcc"  # on an ARM64 host, a name of the ordinary gcc
_CROSS_LIBRARIES = Path("/usr/aarch64-linux-gnu/lib")
_BASE_FEATURES = "fp asimd aes pmull sha1 sha2 crc32 cpuid"


class Core(NamedTuple):
    name: str  # qemu's
    part: str
    variant: str
    revision: int
    features: str


_CORES = {
    "arm64-a76": Core("cortex-a76", "0xd0b", "0x4", 1, f"{_BASE_FEATURES} atomics fphp asimdhp asimdrdm lrcpc asimddp"),
    "arm64-a53": Core("cortex-a53", "0xd03", "0x0", 4, _BASE_FEATURES),
}


class QemuTransport(LocalTransport):
    batch_size = 64  # a launch takes a second or more
    patience = 5.0


class Arm64(Device):
    def __init__(self, kind: str, serial: str | None, notify: Notify) -> None:
        super().__init__(kind, serial, notify)
        self.core = _CORES[kind]
        self._transports: list[LocalTransport] = []

    def supports(self, runtime: Runtime) -> bool:
        return runner_takes(runtime)

    def connect(self) -> Hardware:
        if self.serial:
            raise Unavailable(f"There is only one {self.kind} device. Leave out :{self.serial}.")
        if sys.platform != "linux":
            raise Unavailable(f"{self.kind} needs qemu-user, which runs only on Linux. Use a Linux machine for it.")
        if absent := [*_absent_packages(), *absent_build_tools(), *absent_headers()]:
            raise Unavailable(f"{self.kind} cannot run here. {' '.join(absent)}")
        facts = processor_facts("arm64", self.core.features)
        return Hardware("linux", "arm64", f"{self.core.name} (qemu)", emulated=True, facts=facts)

    def checkup(self) -> Checkup:
        return _Arm64Checkup(self)

    def executor(self, runtime: Runtime) -> Executor:
        return RunnerExecutor(runtime, self.kind, lambda: self._install(runtime))

    def close(self) -> None:
        while self._transports:
            self._transports.pop().close()

    def _install(self, runtime: Runtime) -> Installation:
        library = _arm64_library(runtime.version or _default_release(), self.notify)
        runner = _runner(self.notify)
        self._transports.append(QemuTransport([_QEMU, "-cpu", self.core.name, "-L", _root_for(self.core), runner]))
        return Installation(self._transports[-1], str(library))


class _Arm64Checkup(Checkup):
    def __init__(self, device: Arm64) -> None:
        self._device = device

    def tools(self) -> str:
        self._device.connect()  # which only looks for them
        return f"{_QEMU}, {_COMPILER}, cmake, ONNX Runtime's C headers"

    def versions(self) -> str:
        return "; ".join([*map(version_of, (_QEMU, _COMPILER, "cmake")), f"onnxruntime {_default_release()}"])

    def build(self) -> str:
        find_headers(self._device.notify)
        with building():
            _runner(self._device.notify)
        return "the runner, for ARM64"

    def install(self) -> str:
        return _arm64_library(_default_release(), self._device.notify).name


def _runner(notify: Notify) -> Path:
    options = {"CMAKE_SYSTEM_NAME": "Linux", "CMAKE_SYSTEM_PROCESSOR": "aarch64", "CMAKE_C_COMPILER": _COMPILER}
    compiler = digest([Path(shutil.which(_COMPILER) or _COMPILER)])
    return build_runner(find_headers(notify), options, notify, toolchain=compiler)


def _cross() -> bool:
    return platform.machine() != "aarch64"


def _absent_packages() -> list[str]:
    compiler = "gcc-aarch64-linux-gnu" if _cross() else "gcc"
    absent = absent_programs({_QEMU: "apt-get install qemu-user", _COMPILER: f"apt-get install {compiler}"})
    for file, package in (("libc.so", "libc6-dev-arm64-cross"), ("libstdc++.so.6", "libstdc++6-arm64-cross")):
        if _cross() and not (_CROSS_LIBRARIES / file).exists():
            absent.append(f"{_CROSS_LIBRARIES / file} is missing (apt-get install {package}).")
    return absent


def _default_release() -> str:
    """The host's, so that a difference between the two is one of architecture."""
    try:
        return metadata.version("onnxruntime")
    except metadata.PackageNotFoundError:
        raise Unavailable(
            "The ARM64 devices take the release of the host's onnxruntime, which is not installed. "
            "Run: pip install onnxruntime, or name one as onnxruntime==VERSION."
        ) from None


def _arm64_library(release: str, notify: Notify) -> Path:
    def fetch(folder: Path) -> None:
        notify(f"Fetching onnxruntime {release} for ARM64.")
        wheel = ["--python-platform", "aarch64-manylinux_2_34", "--only-binary", ":all:", "--no-deps"]
        into = ["--python", sys.executable, "--target", str(folder / "wheel")]
        try:
            run_uv("pip", "install", "--quiet", *wheel, *into, f"onnxruntime=={release}")
        except UvFailed as failure:
            cure = "Name another release." if failure.unsolvable else "Check the network and the package index."
            raise Unavailable(f"onnxruntime {release} for ARM64 cannot be had: {failure.cause}. {cure}") from None
        for library in folder.glob("wheel/onnxruntime/capi/libonnxruntime*.so*"):
            library.rename(folder / library.name)
        shutil.rmtree(folder / "wheel")

    def library() -> Path | None:
        return min(cached(f"onnxruntime-{release}-arm64", fetch).glob("libonnxruntime.so*"), default=None)

    found = library()
    held = found and parse_version(found.name.removeprefix("libonnxruntime.so."))
    if found and held and held != Version(Version(release).base_version):
        shutil.rmtree(found.parent, ignore_errors=True)  # opgold once let a project's uv settings choose the release
        found = library()
    if found is None:
        raise Unavailable(f"The package of onnxruntime {release} holds no C library. Use release 1.19 or later.")
    return found


def _root_for(core: Core) -> Path:
    """Files that qemu shows in place of the host's. Before version 8 it passes on the host's /proc/cpuinfo, from
    which ONNX Runtime crashes (on x86-64) or picks kernels for the wrong core (on ARM64)."""
    description = "".join(
        f"processor\t: {index}\nFeatures\t: {core.features}\nCPU implementer\t: 0x41\nCPU architecture: 8\n"
        f"CPU variant\t: {core.variant}\nCPU part\t: {core.part}\nCPU revision\t: {core.revision}\n\n"
        for index in range(os.cpu_count() or 1)
    )

    def lay_out(root: Path) -> None:
        (root / "proc").mkdir()
        (root / "proc" / "cpuinfo").write_text(description)
        if _cross():
            (root / "lib").symlink_to(_CROSS_LIBRARIES)

    return cached(f"{core.name}-{digest([], description, platform.machine())}", lay_out)
