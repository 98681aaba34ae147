"""A pytest plugin that puts stand-ins in place of the devices `android` and `ipad`, to exercise the suites' logic.

The numbers come from the real CPU provider. Placement, refusals and times follow the rules below, which restate ONNX
Runtime's source, so nothing here is evidence about NNAPI or Core ML. The serial chooses the scenario.
"""

from dataclasses import replace
from functools import cache
from itertools import groupby

import onnx

from opgold.devices import DEVICES
from opgold.devices.base import Build, Device, Executor, Hardware
from opgold.devices.worker_executor import WorkerExecutor
from opgold.formats.onnx.graphs import read_onnx
from opgold.runtimes.onnxruntime.settings import release_of, session_settings
from opgold.suite.target import Runtime
from opgold.worker.backend import Missing
from opgold.worker.job import Report
from support.ort_logs import COREML, CPU, NNAPI, compiled, line, listing, nnapi_devices, offer

REFERENCE, DSP = {"name": "nnapi-reference", "type": "cpu"}, {"name": "dsp", "type": "accelerator"}
SAMPLES = [{"name": f"nnapi-sample_{name}", "type": "cpu"} for name in ("all", "quant", "sl_shim")]
PHONES = {
    "api26": (26, []),
    "api28": (28, []),
    "emulator": (34, [*SAMPLES, REFERENCE]),
    "debug-build": (34, [*SAMPLES, REFERENCE]),  # real hardware with the same drivers
    "1.19": (30, [REFERENCE]),
    "dsp": (30, [DSP, REFERENCE]),  # the DSP takes quantised models only
    "capable": (30, [DSP, REFERENCE]),  # this one takes everything
    "overclaims": (30, [DSP, REFERENCE]),  # this one claims the float models too, and fails to compile them
    "falls-back": (30, [DSP, REFERENCE]),  # a runtime that, against the thread, retries on the CPU provider
}
CPU_DISABLED, CPU_ONLY, ML_PROGRAM = 4, 8, 0x10


@cache
def real_cpu():
    return WorkerExecutor(Runtime.parse("onnxruntime"), print)


class StandInExecutor(Executor):
    def __init__(self, device):
        self.device = device

    def build(self):
        return Build(self.device.version)

    def run(self, jobs):
        for job in jobs:
            try:
                provider = session_settings(job.variant, job.options, self.device.version).provider
            except Missing as absence:
                yield Report("unavailable", "load", str(absence))
                continue
            (report,) = real_cpu().run([replace(job, variant="", options={})])
            yield self.device.place(read_onnx(job.model).graph, provider, report) if provider else report

    def time(self, slots):
        return [self.device.seconds if slot.job.variant else 1.0 for slot in slots]


class StandIn(Device):
    def supports(self, runtime):
        return runtime.name == "onnxruntime" and runtime.variant in ("", self.variant)

    def executor(self, runtime):
        return StandInExecutor(self)


class Phone(StandIn):
    variant, version, seconds = "nnapi", "1.21.0", 3.0

    def connect(self):
        self.level, self.devices = PHONES[self.serial]
        self.version = "1.19.2" if self.serial == "1.19" else self.version
        facts = {"api_level": self.level, "nnapi_devices": self.devices}
        return Hardware("android", "arm64", "stand-in", emulated=self.kind == "android-emulator", facts=facts)

    def place(self, graph, provider, report):
        flags, operators = provider.flags, [node.op_type for node in graph.node]
        if flags == CPU_DISABLED | CPU_ONLY:
            return Report("refused", "load", "Both NNAPI_FLAG_CPU_DISABLED and NNAPI_FLAG_CPU_ONLY are set")
        if self.level < 27:
            return replace(report, log=listing({CPU: operators}))
        devices = [each for each in self.devices if flags != (CPU_DISABLED if each["type"] == "cpu" else CPU_ONLY)]
        verdicts = [(operator, operator not in self.lacks(operators)) for operator in operators]
        too_much = devices == [DSP] and "QuantizeLinear" not in operators and any(taken for _, taken in verdicts)
        if too_much and self.serial == "dsp":
            return Report("refused", "load", "The model cannot run using the current set of target devices, [dsp]")
        if too_much and self.serial == "overclaims":
            return Report("refused", "load", "ResultCode: ANEURALNETWORKS_OP_FAILED, on compilation finish")
        if too_much and self.serial == "falls-back":
            verdicts = [(operator, False) for operator in operators]
        return replace(report, log=nnapi_devices(devices) + partitioned(NNAPI, verdicts))

    def lacks(self, operators):
        lacking = {"Hardmax", *(["Conv"] if self.level < 28 else []), *(["QuantizeLinear"] if self.level < 29 else [])}
        # These fold a Relu into its QuantizeLinear only after partitioning, so its Conv is no quantised unit for NNAPI.
        if release_of(self.version) in ((1, 19), (1, 20)) and {"Relu", "QuantizeLinear"} <= set(operators):
            lacking.add("Conv")
        return lacking


class Tablet(StandIn):
    """The serial is a release, then "+slow" for a Neural Engine that takes twice the CPU's time."""

    variant, seconds = "coreml", 2.0

    def connect(self):
        self.version, _, engine = self.serial.partition("+")
        return Hardware("ios", "arm64", "stand-in", facts={"neural_engine": bool(engine)})

    def place(self, graph, provider, report):
        program = provider.options.get("ModelFormat") == "MLProgram" or (provider.flags or 0) & ML_PROGRAM
        release = release_of(self.version)
        takes_half = program and release >= (1, 20) and release not in ((1, 22), (1, 23))
        taken = bool(takes_half) or graph.input[0].type.tensor_type.elem_type != onnx.TensorProto.FLOAT16
        reasons = (f"[{node.op_type}] Input type: [10] is not currently supported" for node in graph.node if not taken)
        log = "".join(line("base_op_builder.cc IsInputDtypeSupport", reason) for reason in reasons)
        return replace(report, log=log + partitioned(COREML, [(node.op_type, taken) for node in graph.node]))


def partitioned(provider, verdicts):
    partitions = sum(taken for taken, _ in groupby(taken for _, taken in verdicts))
    left = [operator for operator, taken in verdicts if not taken]
    return offer(provider, verdicts, partitions) + listing({provider: compiled(partitions), CPU: left})


def pytest_unconfigure():
    real_cpu().close()


DEVICES.add("android", Phone)
DEVICES.add("android-emulator", Phone)
DEVICES.add("ipad", Tablet)
