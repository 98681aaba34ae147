"""Regenerates reports/README.md: every suite on every device here, then sweeps of releases."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from opgold.engine.results_file import new_run_id
from opgold.errors import OpgoldError
from opgold.files import cache_folder, write_atomically
from opgold.report import writers
from opgold.report.contents import Report
from opgold.report.inputs import pair_files
from opgold.report.records import read_records
from opgold.report.runs import find_runs

ROOT = Path(__file__).parents[1]
DEVICES = ["host", *(["arm64-a76", "arm64-a53"] if sys.platform == "linux" else [])]
# For each runtime, the releases to sweep and the suites whose bugs have a history in them.
SWEEPS = {
    "onnxruntime": ("1.15.0..", ["suites/ort"]),
    "coreml:emulated": ("7.1,8.3,9.0", ["suites/coreml/batchnorm_broadcast.py", "suites/coreml/conv_same_pad.py"]),
    "litert": ("2.1.6..", ["suites/litert"]),
    "onnx.reference": ("1.22..", ["suites/reference"]),
    "onnxruntime.quantization": ("1.19.2,1.20.0,1.20.1,1.32.0", ["suites/converters/quantise_bias_overflow.py"]),
    "onnxsim": ("0.6.5..", ["suites/converters/simplify_pad_max_pool.py"]),
}
NOTE = "`python tools/update_status.py` wrote this. It also writes the details to `latest/status.html`.\n\n"


def measure(folder: Path) -> None:
    """A red run is recorded like any other. One that could not be made stops everything."""
    commands = [["pytest", "-q", "suites/", *(f"--device={name}" for name in DEVICES), "--opgold-results"]]
    for runtime, (releases, suites) in SWEEPS.items():
        commands.append(["opgold", "sweep", *suites, "--runtime", runtime, "--releases", releases, "--results"])
    # The suites' own run goes last, so that its result stands where a sweep has the same release.
    for index, command in enumerate(reversed(commands)):
        status = subprocess.run([sys.executable, "-m", *command, folder / f"{index}.jsonl"], cwd=ROOT).returncode
        if status not in (0, 1):
            sys.exit(f"`{' '.join(command[:-1])}` ended with status {status}, so reports/ is left as it was.")


def as_one_run(folder: Path) -> Path:
    """So that the sweeps are not taken for a baseline. Paths of this machine are left out on the way."""
    private = {cache_folder(): "CACHE", sys.prefix: "VENV", ROOT: ".", tempfile.gettempdir(): "TMP", Path.home(): "~"}
    files = sorted(folder.glob("*.jsonl"))
    for cut in (run for run in find_runs(read_records(files, print)) if run.faults):
        sys.exit(f"{cut.words} So reports/ is left as it was.")
    run, lines = new_run_id(), []
    for file in files:
        text = file.read_text()
        for path, name in private.items():
            text = text.replace(json.dumps(f"{path}/")[1:-1], f"{name}/")
        lines += [json.dumps(json.loads(line) | {"run": run}) + "\n" for line in text.splitlines()]
    merged = folder / "merged"
    merged.write_text("".join(lines))
    return merged


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        measure(Path(scratch))
        report = Report(pair_files([as_one_run(Path(scratch))], [], print))
    write_atomically(ROOT / "reports" / "latest" / "status.html", writers.html(report, csv=False))
    write_atomically(ROOT / "reports" / "README.md", NOTE + writers.markdown(report, csv=False))
    print(f"{report.headline}. {report.scope}")
    return 1 if report.red else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except OpgoldError as error:
        sys.exit(str(error))
