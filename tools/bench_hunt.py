"""The figures of docs/benchmarks.md#hunt. Time is the CPU time of this process and of all its workers.

python tools/bench_hunt.py [--runtime R] [--device D] [--seconds N] [--seed N] [--out DIR]
"""

import argparse
import statistics
import tempfile
from contextlib import suppress
from itertools import islice
from pathlib import Path

import psutil
from benchmarking import machine

from opgold.engine.core import Engine
from opgold.hunt.generator import Generator
from opgold.hunt.inquiry import Inquiry
from opgold.hunt.ledger import Fate, Ledger
from opgold.hunt.loop import Hunt
from opgold.hunt.scope import scope_of
from opgold.sources.paths import find_tests
from opgold.suite.target import Runtime, Target

SUITES = Path(__file__).parent.parent / "suites" / "ort"


def cpu_seconds() -> float:
    total, this = 0.0, psutil.Process()
    for process in (this, *this.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])  # with those of its children that have ended
    return total


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runtime", default="onnxruntime")
    parser.add_argument("--device", default="host")
    parser.add_argument("--seconds", type=float, default=120)
    parser.add_argument("--models", type=int)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--out", type=Path, help="Keep the folders, to judge the causes by hand.")
    given = parser.parse_args()
    target, suites = Target(Runtime.parse(given.runtime), given.device), find_tests([str(SUITES)]).tests
    with tempfile.TemporaryDirectory() as scratch, Engine(timeout=30) as engine:
        generator, ledger = Generator(scope_of(engine, [target], None)), Ledger(str(target), seeds=[given.seed])
        hunt = Hunt(Inquiry(engine, target, None, suites), ledger, given.out or Path(scratch), {}, clock=cpu_seconds)
        for _ in hunt.search(islice(generator.samples(given.seed), given.models), given.seconds):
            pass
        seconds, setting = hunt.seconds, engine.connect(target).setting
    total, unusable = ledger.fates.total(), ledger.fates[Fate.INVALID.name] + ledger.fates[Fate.UNCHECKED.name]
    reports = {test.id.partition("::")[0] for test in suites if any(x.applies(setting) for x in test.case.known)}
    found = {each.tracked.partition("::")[0] for each in ledger.causes} & reports
    print(*ledger.table(), "", machine(), sep="\n")
    print(f"{total / seconds:.0f} models a CPU second, over {seconds:.0f} s with reduction and blame")
    print(f"{1 - unusable / total:.1%} valid and with one right answer; {ledger.reached / total:.1%} reached it")
    print(f"{len(found)} of the {len(reports)} suites that fail here, invalid models and timing included. Not found:")
    print("   ", ", ".join(sorted(Path(each).stem for each in reports - found)))
    if hunt.write_ups:
        print(f"Write-up: median {statistics.median(hunt.write_ups):.1f} s, longest {max(hunt.write_ups):.1f} s")


if __name__ == "__main__":
    main()
