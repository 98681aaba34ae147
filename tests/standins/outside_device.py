"""A device from outside opgold. It runs on the host, and says that it is emulated."""

from opgold.extend import Device, Hardware, WorkerExecutor


class Bench(Device):
    def supports(self, runtime):
        return runtime.name == "scaler"

    def connect(self):
        return Hardware("linux", "arm64", f"bench {self.serial}", emulated=True)

    def executor(self, runtime):
        return WorkerExecutor(runtime, self.notify)
