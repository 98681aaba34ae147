"""The machine that opgold itself runs on."""

import os
import platform
import re
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

from opgold.devices.base import Device, Executor, Hardware
from opgold.devices.checkup import Checkup
from opgold.devices.native.programs import run_program
from opgold.devices.processor import processor_facts
from opgold.devices.worker_executor import WorkerExecutor
from opgold.errors import Unavailable
from opgold.suite.target import Runtime


class Host(Device):
    def supports(self, runtime: Runtime) -> bool:
        return True

    def connect(self) -> Hardware:
        hardware = host_hardware()
        if self.serial:
            raise Unavailable(f"There is only one {self.kind} device. Leave out :{self.serial}.")
        if self.kind not in ("host", hardware.system):
            raise Unavailable(
                f"--device {self.kind} needs that system, and this machine runs {hardware.system}. "
                "Use --device host for whatever can run here."
            )
        return hardware

    def checkup(self) -> Checkup:
        return Checkup()  # it needs no setting up

    def executor(self, runtime: Runtime) -> Executor:
        if kinds := runtime.spec.devices:
            advice = f"{runtime.label} runs only on a device of its own. Add --device with one of {', '.join(kinds)}."
            raise Unavailable(f"{advice} That installs {runtime.spec.distribution}. {runtime.spec.licence}".strip())
        return WorkerExecutor(runtime, self.notify)


@cache
def host_hardware() -> Hardware:
    arch = {"aarch64": "arm64", "amd64": "x86_64"}.get(platform.machine().lower(), platform.machine())
    if sys.platform == "darwin":
        processor = _sysctl("machdep.cpu.brand_string")
        # Virtual Macs, such as those of hosted CI, have Apple silicon but no usable Neural Engine.
        neural_engine = arch == "arm64" and _sysctl("kern.hv_vmm_present") != "1"
        facts = {"os": platform.mac_ver()[0], "cores": os.cpu_count(), "neural_engine": neural_engine}
        facts |= processor_facts(arch, _sysctl("machdep.cpu.leaf7_features")) if arch == "x86_64" else {}
        return Hardware("macos", arch, f"{_sysctl('hw.model')} {processor}".strip(), facts=facts)
    cpu = _linux_processor()
    facts = {"os": platform.release(), "cores": os.cpu_count(), **processor_facts(arch, " ".join(cpu.values()))}
    return Hardware(sys.platform, arch, _linux_model(cpu) or arch, facts=facts)


def _sysctl(name: str) -> str:
    return run_program(["/usr/sbin/sysctl", "-n", name], 60).text.strip()


def _linux_processor() -> dict[str, str]:
    with suppress(OSError):
        first = Path("/proc/cpuinfo").read_text().partition("\n\n")[0]
        return dict(re.findall(r"^(.+?)\s*: (.*)$", first, re.MULTILINE))
    return {}


def _linux_model(cpu: dict[str, str]) -> str | None:
    # Clouds give several generations one name, so the numbers are part of the model.
    if "cpu family" in cpu:
        return f"{cpu.get('model name')} (family {cpu['cpu family']}, model {cpu.get('model')})"
    return f"ARM implementer {cpu.get('CPU implementer')}, part {cpu['CPU part']}" if "CPU part" in cpu else None
