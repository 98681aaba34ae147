"""Regenerates reports/README.md: every suite on every device here, then sweeps of releases."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from status_table import status_table

from opgold.engine.results_file import new_run_id
from opgold.errors import OpgoldError
from opgold.files import cache_folder, write_atomically
from opgold.report import writers
from opgold.report.contents import Report
from opgold.report.inputs import pair_files
from opgold.report.records import read_records
from opgold.report.runs import find_runs
from opgold.sources.paths import find_tests

ROOT = Path(__file__).parents[1]
# The releases on which to run each suite that knows of a failure of that runtime.
SWEEPS = {
    "onnxruntime": "1.15.0..",
    "onnxruntime.quantization:static": "1.15.0..",
    "onnxruntime.quantization:dynamic": "1.15.0..",
    "onnxruntime:webgpu": "1.24.4..1.25.1,1.27.0..",  # 1.26.0 rejects the plugin
    "onnxruntime:qnn": "2.4.0..",
    "onnx.reference": "1.13.0..",
    "onnx.version_converter": "1.13.0..",
    "onnxconverter-common": "1.9.0..",
    "onnxscript": "0.1.0..",
    "onnxsim": "0.4.8..",
    "onnxslim": "0.1.30..",
    "coreml:emulated": "7.1..",
    "litert": "1.0.0..",
    "litert:builtin": "1.0.0..",
    # Each of these installs a PyTorch.
    "coremltools.torch": "8.0..",
    "executorch": "1.4.1..1.5.1",
    "executorch:portable": "1.4.1..1.5.1",
    "executorch:xnnpack": "1.4.1..1.5.1",
    "litert-torch": "0.9.4..",
    "torch.onnx:onnxscript": "0.7.0..",
}
NPU, ARM = "--device=htp-sm8650", "--device=arm64-a76"
PYTORCH = ["torch.onnx", "coremltools.torch", "litert-torch", "tico", "executorch"]
# pytest's arguments. What needs a large environment runs only when it is named.
RUNS = [
    ["suites/", "--ignore=suites/pytorch", "--ignore=suites/qnn"],
    ["suites/ort", "suites/arm64", ARM],
    ["suites/qnn", NPU],
    ["suites/pytorch", *(f"--runtime={name}" for name in PYTORCH)],
    ["suites/converters", "--runtime=onnx2tf"],
]
MOST_PAGE_BYTES = 10**6
DETAIL_CHARACTERS = 80_000


def commands() -> Iterator[list[str]]:
    """The suites' own runs go last, so that their result stands where a sweep has the same release."""
    tests = find_tests(["suites"]).tests
    for runtime, releases in SWEEPS.items():
        knowing = (test for test in tests if any(each.range.runtime.label == runtime for each in test.case.known))
        files = sorted({test.id.partition("::")[0] for test in knowing})
        device = [NPU] if runtime == "onnxruntime:qnn" else []
        yield ["opgold", "sweep", *files, f"--runtime={runtime}", f"--releases={releases}", *device, "--results"]
    yield ["opgold", "sweep", "suites/arm64", "--runtime=onnxruntime", "--releases=1.19.0..", ARM, "--results"]
    yield from (["pytest", "-q", *arguments, "--opgold-results"] for arguments in RUNS)


def measure(folder: Path) -> None:
    """A red run is recorded like any other. One that could not be made stops everything."""
    for index, command in enumerate(commands()):
        results = folder / f"{index:02}.jsonl"
        status = subprocess.run([sys.executable, "-m", *command, results]).returncode
        if status not in (0, 1) or not results.exists():  # an uncaught exception ends with 1 too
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
    os.chdir(ROOT)
    with tempfile.TemporaryDirectory() as scratch:
        measure(Path(scratch))
        report = Report(pair_files([as_one_run(Path(scratch))], [], print))
    page = writers.html(report, DETAIL_CHARACTERS, csv=False)
    write_atomically(ROOT / "reports" / "latest" / "status.html", page)
    write_atomically(ROOT / "reports" / "README.md", status_table(report))
    print(f"{report.headline}. {report.scope}")
    if len(page.encode()) > MOST_PAGE_BYTES:
        sys.exit(f"The status page has grown to {len(page.encode()):,} bytes. Lower DETAIL_CHARACTERS.")
    return 1 if report.red else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except OpgoldError as error:
        sys.exit(str(error))
