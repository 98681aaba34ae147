"""Runs the onnxruntime suites through the Python worker and through the C runner, and lists where they differ.

    python tools/compare_runner.py [PYTEST ARGUMENTS]     (default: suites)

Both use the library of the installed onnxruntime package, so any difference is opgold's own.
"""

import json
import os
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import pytest

from opgold.devices import DEVICES
from opgold.devices.host_device import Host
from opgold.devices.native.build import build_runner, find_headers
from opgold.devices.native.executor import Installation, RunnerExecutor
from opgold.devices.native.local import LocalTransport
from opgold.runtimes.onnxruntime.settings import ACCELERATORS

RUNNER = "c-runner"
COMPARED = ("outcome", "verdict", "stage", "signal", "predates", "placement", "max_error")
LEFT_OUT = (
    "conv3d_scratch_memory",  # only a worker measures reserved memory
    "matmul_int64_slowdown",  # it is timed against another release, and the runner here has one library
    "scatter_nd_add_threads",  # a race, so no two runs agree
    "update_inplace_strides",  # the runner has no I/O binding
)


def file_in_package(module, pattern):
    spec = find_spec(module)
    return spec and min(Path(spec.origin).parent.rglob(pattern), default=None)


class HostThroughRunner(Host):
    def __init__(self, kind, serial, notify):
        super().__init__("host", serial, notify)

    def executor(self, runtime):
        return RunnerExecutor(runtime, RUNNER, lambda: self.install(runtime))

    def install(self, runtime):
        runner = build_runner(find_headers(self.notify), {}, self.notify)
        plugin = runtime.variant == "webgpu" and file_in_package("onnxruntime_ep_webgpu", "lib*webgpu*")
        return Installation(
            LocalTransport([runner], {"ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER": "1"}),
            str(file_in_package("onnxruntime", "libonnxruntime.*")),
            {ACCELERATORS["webgpu"]: str(plugin)} if plugin else {},
        )


def differences(worker, runner):
    if worker is None or runner is None:
        return ["only one of them has a result"]
    return [
        f"{key}: {worker.get(key)} in Python, {runner.get(key)} in C"
        for key in COMPARED
        if worker.get(key) != runner.get(key)
    ]


def main():
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    DEVICES.add(RUNNER, HostThroughRunner)
    with tempfile.TemporaryDirectory() as scratch:
        results = Path(scratch, "results.jsonl")
        targets = ["--runtime=onnxruntime", "--runtime=onnxruntime:unoptimised", "--device=host", f"--device={RUNNER}"]
        quiet = ["-q", "--no-summary", "-Wignore::pytest.PytestAssertRewriteWarning"]
        chosen = sys.argv[1:] or ["suites", "-k", f"not ({' or '.join(LEFT_OUT)})"]
        status = pytest.main([*chosen, *quiet, *targets, f"--opgold-results={results}"])
        records = [json.loads(line) for line in results.read_text().splitlines()] if results.exists() else []
    pairs = {}
    for record in records:
        pairs.setdefault((record["case"], record["runtime"]), {})[record["device"]] = record
    differing = {
        key: found for key, pair in pairs.items() if (found := differences(pair.get("host"), pair.get(RUNNER)))
    }
    for (case, runtime), found in differing.items():
        print(f"{case} [{runtime}]", *found, sep="\n    ")
    ran = sum(all(record["verdict"] != "skipped" for record in pair.values()) for pair in pairs.values())
    print(f"{len(differing)} of {len(pairs)} cases differ; {ran} ran on both.")
    return 1 if differing or not ran else status


if __name__ == "__main__":
    sys.exit(main())
