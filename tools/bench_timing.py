"""How often the timing gate cries wolf, and how often it finds a real slowdown, beside pytest-benchmark's gate.

    python tools/bench_timing.py [--ms 1 0.015] [--work 1 1.1 3.5] [--trials 100] [--stored-trials 10] [--busy]

The model is a chain of equal MatMuls, sized to take `--ms`. The candidate has `--work` times as many of them. A call
also has a fixed cost, so a small model slows by less than that: the ratio that was measured is printed. Each of
opgold's trials starts two new workers, as a comparison of two releases does. `--busy` keeps another core spinning.
"""

import argparse
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

from benchmarking import BIN, machine

from opgold import Onnx, uniform
from opgold.devices.worker_executor import WorkerExecutor
from opgold.engine.timing import Measurement, Side, measure
from opgold.suite.inputs import materialise
from opgold.suite.target import Runtime
from opgold.triage.pace import TimingRules
from opgold.worker.job import Job

LAYERS = 10
RULES = TimingRules()
STORED = """
import os, numpy, onnxruntime
def test_model(benchmark):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession("model.onnx", options, providers=["CPUExecutionProvider"])
    benchmark(session.run, None, {"v0": numpy.ones(session.get_inputs()[0].shape, "float32")})
"""


def job(size: int, work: float = 1.0) -> Job:
    """Its matrices are `size` square."""
    text = "\n".join(f"v{i + 1} = MatMul(v{i}, w)" for i in range(round(LAYERS * work)))
    inputs = materialise({"v0": uniform(shape=(size, size))})
    reach = math.sqrt(3 / size)  # values neither grow nor sink to denormals, which are slow
    return Job(Onnx(text, constants={"w": uniform(-reach, reach, shape=(size, size))}).build(inputs), inputs)


def worker() -> "closing[WorkerExecutor]":
    return closing(WorkerExecutor(Runtime.parse("onnxruntime"), print))


def size_for(ms: float) -> int:
    """The smallest that takes this long."""
    size = 4
    with worker() as executor:
        while measure(Side(executor, job(size)), ms / 1000, [1e9], None).ratio.value < 1:
            size += max(4, size // 10)
    return size


def paired(candidate: Job, baseline: Job) -> tuple[Measurement, float]:
    """With the seconds to a verdict, the workers' start included."""
    began, limit = time.perf_counter(), RULES.slower_than
    with worker() as ours, worker() as theirs:
        measurement = measure(Side(ours, candidate), Side(theirs, baseline), [1 / limit, limit], RULES.seconds)
        return measurement, time.perf_counter() - began


def word(measurement: Measurement) -> str:
    """What `compare` would say."""
    if measurement.ratio.high < 1 / RULES.slower_than:
        return "faster"
    return {"slow": "slower", "within": "same"}.get(measurement.ratio.against(RULES.slower_than), "inconclusive")


def stored(candidate: Job, baseline: Job) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "test_model.py").write_text(STORED)
        pytest = [BIN / "pytest", "-q", "--disable-plugin-autoload", "-p", "benchmark"]
        for each, flags in (
            (baseline, ["--benchmark-save=baseline"]),
            (candidate, ["--benchmark-compare", "--benchmark-compare-fail=median:10%"]),
        ):
            Path(folder, "model.onnx").write_bytes(each.model.data)
            done = subprocess.run([*pytest, *flags], cwd=folder, capture_output=True, text=True)
            slow = "has regressed" in done.stdout + done.stderr
            if done.returncode and not slow:
                sys.exit(done.stdout + done.stderr)
    return slow


def row(size: int, work: float, trials: int, stored_trials: int) -> str:
    jobs = job(size, work), job(size)
    found, seconds = zip(*(paired(*jobs) for _ in range(trials)), strict=True)
    words = Counter(map(word, found))
    counts = ", ".join(f"{words[name]} {name}" for name in ("slower", "faster", "same", "inconclusive"))
    ms = statistics.median(statistics.median(each.baseline) for each in found) * 1000
    ratio = statistics.median(each.ratio.value for each in found)
    theirs = sum(stored(*jobs) for _ in range(stored_trials))
    return (
        f"{ms:.3g} ms, work {work:g}×, time {ratio:.2f}×: {counts}; {statistics.mean(seconds):.2f} s a verdict "
        f"(longest {max(seconds):.2f} s), {statistics.mean(each.processes for each in found):.1f} processes a side; "
        f"pytest-benchmark slow {theirs}/{stored_trials}; load {os.getloadavg()[0]:.1f}"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--ms", type=float, nargs="+", default=[1, 0.015])
    parser.add_argument("--work", type=float, nargs="+", default=[1, 1.1, 3.5])
    parser.add_argument("--trials", type=int, default=100)
    parser.add_argument("--stored-trials", type=int, default=10)
    parser.add_argument("--busy", action="store_true")
    arguments = parser.parse_args()
    print(machine())
    sizes = [size_for(ms) for ms in arguments.ms]
    spinner = subprocess.Popen([sys.executable, "-c", "while True: pass"]) if arguments.busy else None
    try:
        for size in sizes:
            for work in arguments.work:
                print(row(size, work, arguments.trials, arguments.stored_trials), flush=True)
    finally:
        if spinner:
            spinner.kill()
