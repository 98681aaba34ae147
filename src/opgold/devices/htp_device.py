"""Qualcomm's NPU, the HTP, in Qualcomm's own compiler and simulator. There is one kind of device for each chip."""

import platform
from collections.abc import Iterator, Sequence
from dataclasses import replace

from packaging.version import Version

from opgold.devices.base import Build, Device, Executor, Hardware, Notify
from opgold.devices.checkup import Checkup
from opgold.devices.host_device import host_hardware
from opgold.devices.supervisor import START_TIMEOUT
from opgold.devices.worker_executor import WorkerExecutor
from opgold.errors import Unavailable
from opgold.runtimes.onnxruntime.qnn.chips import CHIPS, Chip
from opgold.suite.target import Runtime
from opgold.worker.job import Job, Report

_OLDEST_GLIBC = Version("2.35")


class Htp(Device):
    usual_runtime = "onnxruntime:qnn"

    def supports(self, runtime: Runtime) -> bool:
        return runtime.label == self.usual_runtime

    def connect(self) -> Hardware:
        host, chip = host_hardware(), CHIPS[self.kind]
        if self.serial:
            raise Unavailable(f"There is only one {self.kind} device. Leave out :{self.serial}.")
        needs = f"Qualcomm's simulator needs x86-64 Linux with glibc {_OLDEST_GLIBC} or later"
        if (host.system, host.arch) != ("linux", "x86_64"):
            raise Unavailable(f"{needs}, and this is {host.arch} {host.system}. Run it on such a machine.")
        library, version = platform.libc_ver()
        if library != "glibc" or Version(version) < _OLDEST_GLIBC:
            found = f"{library} {version}" if library else "another C library"
            raise Unavailable(f"{needs}, and this has {found}. Run it in a container of Debian 12 or Ubuntu 22.04.")
        facts = {"chip": chip.name, "soc_model": chip.soc_model, "npu_float16": chip.float16}
        return Hardware(host.system, host.arch, f"{chip.name} in Qualcomm's simulator", emulated=True, facts=facts)

    def checkup(self) -> Checkup:
        return Checkup()  # it needs no setting up

    def executor(self, runtime: Runtime) -> Executor:
        return HtpExecutor(runtime, self.notify, CHIPS[self.kind])


class HtpExecutor(WorkerExecutor):
    """A worker on the host, which is told the chip with each job."""

    def __init__(self, runtime: Runtime, notify: Notify, chip: Chip) -> None:
        super().__init__(runtime, notify)
        self._chip = chip

    def build(self) -> Build:
        build, chip = super().build(), self._chip
        tried = self.call("try_chip", {"soc_model": chip.soc_model}, START_TIMEOUT)
        if tried.details.get("answer") != chip.soc_model:
            cause = tried.message or "it does not know that chip"
            release = f"onnxruntime-qnn {build.version} with onnxruntime {build.facts['onnxruntime']}"
            raise Unavailable(f"{release} cannot compile for {chip.name}: {cause}. Use a later release.")
        return build

    def run(self, jobs: Sequence[Job]) -> Iterator[Report]:
        return super().run([replace(job, options={**job.options, "soc_model": self._chip.soc_model}) for job in jobs])
