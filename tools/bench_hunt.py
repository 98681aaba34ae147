"""The figures of docs/benchmarks.md#hunt. Time is the CPU time of this process and of all its workers.

python tools/bench_hunt.py [--runtime R] [--device D] [--seconds N] [--seed N] [--out DIR]
"""

import argparse
import gc
import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import psutil
from benchmarking import FIRST_REPORTS, machine, suite_of

from opgold.engine.core import Engine
from opgold.formats.onnx.graphs import onnx_artifact
from opgold.hunt.generator import Generator, Sample
from opgold.hunt.inquiry import Inquiry
from opgold.hunt.ledger import Fate, Ledger
from opgold.hunt.loop import Hunt
from opgold.hunt.scope import scope_of
from opgold.sources.paths import find_tests
from opgold.suite.case import Refusal
from opgold.suite.target import Runtime, Target

SUITES = Path(__file__).parent.parent / "suites" / "ort"


class CpuClock:
    """It leaves out its own cost, since finding the workers means reading about every process of the machine."""

    def __init__(self) -> None:
        self._own = 0.0

    def __call__(self) -> float:
        began, total, this = time.process_time(), -self._own, psutil.Process()
        for process in (this, *this.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                total += sum(process.cpu_times()[:4])  # with those of its children that have ended
        self._own += time.process_time() - began
        return total


def seconds_without_triage(inquiry: Inquiry, samples: Iterator[Sample]) -> float:
    """To draw, run and check these, without looking into any failure."""
    clock = CpuClock()
    began = clock()
    while batch := [inquiry.test(each.name, onnx_artifact(each.model), each.inputs) for each in islice(samples, 64)]:
        inquiry.engine.forget()
        inquiry.engine.runs_of_tiny(batch, inquiry.target)
    return clock() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runtime", default="onnxruntime")
    parser.add_argument("--device", default="host")
    parser.add_argument("--seconds", type=float, default=120)
    parser.add_argument("--models", type=int)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--out", type=Path, help="Keep the folders, to label the causes.")
    given = parser.parse_args()
    gc.freeze()  # as the command does
    target, names = Target(Runtime.parse(given.runtime), given.device), FIRST_REPORTS.split()
    # Later suites would flatter the hunt, since it found many of them. These come first, to keep their credit.
    suites = sorted(find_tests([str(SUITES)]).tests, key=lambda test: suite_of(test.id) not in names)
    with tempfile.TemporaryDirectory() as scratch, Engine(timeout=30) as engine:
        generator, ledger = Generator(scope_of(engine, [target], None)), Ledger(str(target), seeds=[given.seed])
        inquiry = Inquiry(engine, target, None, suites, {})
        hunt = Hunt(inquiry, ledger, given.out or Path(scratch), clock=CpuClock())
        for _ in hunt.search(islice(generator.samples(given.seed), given.models), given.seconds):
            pass
        seconds, setting = hunt.seconds, engine.connect(target).setting
        total = ledger.fates.total()
        searching = seconds_without_triage(inquiry, islice(generator.samples(given.seed), total))
    unusable = ledger.fates[Fate.INVALID.name] + ledger.fates[Fate.UNCHECKED.name]
    valid = (test for test in suites if suite_of(test.id) in names and not isinstance(test.case.expected, Refusal))
    reports = {suite_of(test.id) for test in valid if any(each.applies(setting) for each in test.case.known)}
    found = {suite_of(each.tracked) for each in ledger.causes} & reports
    print(*ledger.table(), "", machine(), sep="\n")
    print(f"{total / seconds:.0f} models a CPU second, over {seconds:.0f} s with reduction and blame")
    print(f"{total / (seconds + sum(hunt.write_ups)):.0f} with the write-ups too")
    print(f"{total / searching:.0f} when the same models are only drawn, run and checked")
    print(f"{1 - unusable / total:.1%} valid and with one right answer; {ledger.reached / total:.1%} reached it")
    print(f"{len(found)} of the {len(reports)} valid-input reports of commit 2823f11 that reproduce here. Not found:")
    print("   ", ", ".join(sorted(reports - found)))
    if hunt.write_ups:
        print(f"Write-up: median {statistics.median(hunt.write_ups):.1f} s, longest {max(hunt.write_ups):.1f} s")


if __name__ == "__main__":
    main()
