"""A warm sweep of 26 suites over 36 releases, beside a bare serial script with one process a release.

The script only loads and runs each model: it compares nothing and records nothing. After a crash it has to start
another process, as anything that runs these cases must. A second figure leaves out the cases that can crash.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from benchmarking import BIN, FIRST_REPORTS, machine, medians, suite_of

from opgold.devices.worker_executor import WorkerExecutor
from opgold.sources.paths import find_tests
from opgold.suite.target import Runtime
from opgold.triage.sweep import at_release, choose_releases

ROOT = Path(__file__).resolve().parents[1]
RELEASES = "1.15.0..1.32.0"
ONE_RELEASE = """
import sys, numpy, onnxruntime
for name in sys.argv[1:]:
    print(name, flush=True)
    try:
        session = onnxruntime.InferenceSession(name + ".onnx", providers=["CPUExecutionProvider"])
        session.run(None, dict(numpy.load(name + ".npz")))
    except Exception:
        pass
"""
SERIAL = """
import json, subprocess, sys
pythons, names, script = json.loads(sys.argv[1])
for python in pythons:
    left = names
    while left:
        begun = subprocess.run([python, "-c", script, *left], capture_output=True, text=True).stdout.split()
        left = left[left.index(begun[-1]) + 1 :]
"""


def main(scratch: Path) -> None:
    runtime = Runtime.parse("onnxruntime")
    executors = [WorkerExecutor(at_release(runtime, each), print) for each in choose_releases(runtime, RELEASES, print)]
    pythons = [executor.interpreter()[0] for executor in executors]
    tests = [
        each for each in find_tests([str(ROOT / "suites/ort")]).tests if suite_of(each.id) in FIRST_REPORTS.split()
    ]
    for index, test in enumerate(tests):
        data = test.read()
        (scratch / f"{index}.onnx").write_bytes(data.model.data)
        np.savez(scratch / f"{index}.npz", **data.inputs)
    safe = [each for each in tests if all(known.outcome != "crash" for known in each.case.known)]
    for chosen in (tests, safe):
        names = [str(tests.index(test)) for test in chosen]
        paths = [ROOT / test.id for test in chosen]
        commands = {
            "bare script": [sys.executable, "-c", SERIAL, json.dumps([pythons, names, ONE_RELEASE])],
            "opgold sweep": [BIN / "opgold", "sweep", *paths, "--runtime", "onnxruntime", "--releases", RELEASES],
        }
        times = medians(commands, scratch, rounds=2)
        figures = ", ".join(f"{name} {seconds:.1f} s" for name, seconds in times.items())
        print(f"{len(chosen)} cases on {len(pythons)} releases: {figures}")


if __name__ == "__main__":
    print(machine())
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
