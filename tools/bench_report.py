"""The time and peak memory of `opgold report` on 100,000 records, and how soon its page opens, against the targets.

The records are those of a real run, repeated under other names as ten runs, and as one. In the last run, one in
ten has taken the result of another, so that every list of changes is full.
"""

import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

RECORDS, RUNS = 100_000, 10
MOST_SECONDS, MOST_BYTES, MOST_SECONDS_TO_OPEN = 10, 10**9, 1
ROOT = Path(__file__).parents[1]
SEED_SUITES = ["suites/ort", "suites/luci/operators.py", "suites/coreml/fp16_rejection.py"]
WHAT_HAPPENED = ("stage", "outcome", "verdict", "message", "log")


def real_records(folder: Path) -> list[dict]:
    path = folder / "seed.jsonl"
    command = [sys.executable, "-m", "pytest", "-q", *SEED_SUITES, f"--opgold-results={path}"]
    subprocess.run(command, cwd=ROOT, stdout=subprocess.DEVNULL, check=False)
    return [json.loads(line) for line in path.read_text().splitlines()]


def write_runs(seed: list[dict], folder: Path, runs: int) -> None:
    folder.mkdir()
    chance = random.Random(0)
    for run in range(runs):
        with (folder / f"{run}.jsonl").open("w") as file:
            for index in range(RECORDS // runs):
                copy, position = divmod(index, len(seed))
                record = seed[position] | {"run": f"run-{run}", "time": f"2030-01-{run + 1:02}T00:00:00+00:00"}
                record |= {"planned": RECORDS // runs}
                record |= {"case": f"{record['case']}-{copy}", "rerun": f"{record['rerun']} # {copy}"}
                if run == runs - 1 and chance.random() < 0.1:
                    other = chance.choice(seed)
                    record |= {name: other.get(name, "") for name in WHAT_HAPPENED}
                file.write(json.dumps(record) + "\n")


def run_report(results: Path, out: Path) -> tuple[float, int]:
    began = time.perf_counter()
    command = [sys.executable, "-m", "opgold", "report", str(results), "--out", str(out)]
    _, _, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    return time.perf_counter() - began, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def time_to_open(page_file: Path) -> float:
    """Until the matrix is drawn and the first frame after that is painted."""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        began = time.perf_counter()
        page.goto(page_file.as_uri())
        page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
        seconds = time.perf_counter() - began
        assert page.locator("#folders tr").count()
        return seconds


def main() -> int:
    met = True
    with tempfile.TemporaryDirectory() as scratch:
        seed = real_records(Path(scratch))
        for runs in (RUNS, 1):
            results, out = Path(scratch, f"runs-{runs}"), Path(scratch, f"report-{runs}")
            write_runs(seed, results, runs)
            seconds, peak = run_report(results, out)
            opening, size = time_to_open(out / "report.html"), (out / "report.html").stat().st_size
            print(
                f"{runs} × {RECORDS // runs:,} records: {seconds:.1f} s (at most {MOST_SECONDS}), "
                f"{peak / 1e6:.0f} MB (at most {MOST_BYTES / 1e6:.0f}); "
                f"a page of {size / 1e6:.1f} MB opens in {opening:.2f} s (at most {MOST_SECONDS_TO_OPEN})"
            )
            met &= seconds <= MOST_SECONDS and peak <= MOST_BYTES and opening <= MOST_SECONDS_TO_OPEN
    print(f"Load average: {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
