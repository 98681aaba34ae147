"""`reduce`, `blame` and `repro` on every uncontested onnxruntime report, and `reduce` against Polygraphy's.

Usage: python tools/bench_reduce.py [reports] [speed]
Polygraphy is installed into a scratch environment, which is removed afterwards. Exits 1 if a target is missed.
"""

import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import onnx

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

from opgold.devices.host_device import host_hardware
from opgold.devices.uv_client import run_uv
from opgold.engine.core import Engine
from opgold.formats.onnx.graphs import fed_inputs
from opgold.triage.blame import blame
from opgold.triage.reduce.reducer import reduce
from opgold.triage.repro.bundle import write_bundle
from opgold.triage.suspect import Suspect, confirm
from support.buried import Report, bury, operators_in, ort, pad_and_pool_network, save, uncontested_reports

BAD = "1.31.1"
LEAST_SPEED_UP, MOST_SECONDS_FOR_1500 = 3, 60
ROUNDS, RUNS = 3, 2


def reports(scratch: Path) -> list[str]:
    missed = []
    print("| Report | Bad | Good | Own nodes | 150 reduced to | Attempts | Blame | Script and suite |")
    print("| --- " * 8 + "|")
    for report in uncontested_reports():
        bad, good = report.releases()
        if bad is None:
            print(f"| {report.name} | not on this architecture |")
            continue
        with Engine() as engine:
            buried = confirm(engine, bury(report), ort(bad), good and ort(good), RUNS)
            reduction = reduce(buried)
            # Confirmed afresh, on the bad release and on the good one.
            small = confirm(engine, reduction.finding.run.test, ort(bad), good and ort(good), RUNS)
            (scratch / report.name).mkdir()
            shortfalls = write_bundle(small, scratch / report.name, [], None).shortfalls
            blamed = [blame_of(report, engine, release, missed) for release in report.releases_by_failure()]
        own, nodes = len(report.model.graph.node), reduction.finding.specimen.size.nodes
        cells = (report.name, bad, good or "none", own, nodes, reduction.attempts, "; ".join(blamed))
        print("|", " | ".join(map(str, cells)), "|", " ".join(shortfalls) or "hold", "|", flush=True)
        missed += [f"{report.name}: {nodes} nodes are left"] if nodes > own else []
        missed += [f"{report.name}: it is not the reported failure"] if not is_reported(report, small) else []
        missed += [f"{report.name}: {text}" for text in shortfalls]
    return missed


def is_reported(report: Report, suspect: Suspect) -> bool:
    """A wrong value's message holds its shape, which the reduction changes."""
    seen, setting = suspect.run.seen, suspect.run.setting
    known = [entry for entry in report.test.case.known if entry.applies(setting)]
    return any(entry.outcome == seen.outcome == "wrong" or entry.matches(seen) for entry in known)


def blame_of(report: Report, engine: Engine, release: str, missed: list[str]) -> str:
    """Held against what the suite says of the unoptimised variant."""
    cures = blame(confirm(engine, report.test, ort(release), runs=RUNS)).cures
    unoptimised = engine.connect(ort(release, "unoptimised")).setting
    if bool(cures) == any(entry.applies(unoptimised) for entry in report.test.case.known):
        missed.append(f"{report.name}: on {release}, blame names {cures or 'nothing'}")
    return f"{release}: " + (" or ".join(" + ".join(cure) for cure in cures) or "none")


def timed(*command: object, cwd: Path) -> float:
    began = time.perf_counter()
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stdout}{done.stderr}")
    return time.perf_counter() - began


def opgold_reduce(folder: Path, out: Path) -> float:
    command = (sys.executable, "-m", "opgold", "reduce", folder, "--runtime", f"onnxruntime=={BAD}", "--out", out)
    return timed(*command, cwd=folder)


def prepare_polygraphy(folder: Path, image: np.ndarray) -> Path:
    """Its set-up is not timed: inputs, and every intermediate value from an unfused run as its reference."""
    bin_folder = folder / "polygraphy" / "bin"
    run_uv("venv", "--quiet", "--no-project", "--python", sys.executable, str(bin_folder.parent))
    packages = ("polygraphy", "onnx", "onnx_graphsurgeon", "colored", f"onnxruntime=={BAD}")
    run_uv("pip", "install", "--quiet", "--compile-bytecode", "--python", str(bin_folder / "python"), *packages)
    np.save(folder / "image.npy", image)
    (folder / "loader.py").write_text(
        "import numpy\n\ndef load_data():\n    yield {'image': numpy.load('image.npy')}\n"
    )
    program, run = bin_folder / "polygraphy", ("run", "model.onnx", "--onnxrt", "--data-loader-script", "loader.py")
    saving = ("--onnx-outputs", "mark", "all", "--save-inputs", "inputs.json", "--save-outputs", "golden.json")
    timed(program, *run, *saving, cwd=folder)
    timed(program, "data", "merge", "inputs.json", "golden.json", "-o", "values.json", cwd=folder)
    return program


def polygraphy_reduce(program: Path, folder: Path) -> float:
    values = ("--load-inputs", "values.json")
    check = (program, "run", "polygraphy_debug.onnx", "--onnxrt", *values, "--load-outputs", "golden.json")
    command = (program, "debug", "reduce", "model.onnx", "-o", "theirs.onnx", "--mode=bisect", *values)
    return timed(*command, "--check", *check, "--atol", "1e-4", "--rtol", "1e-4", cwd=folder)


def described(path: Path) -> tuple[list[str], int]:
    graph = onnx.load(path).graph
    shapes = ([dim.dim_value for dim in each.type.tensor_type.shape.dim] for each in fed_inputs(graph))
    return [node.op_type for node in graph.node], sum(map(math.prod, shapes))


def speed(scratch: Path) -> list[str]:
    model, inputs = pad_and_pool_network(150)
    folder = save(scratch / "150", model, inputs)
    program = prepare_polygraphy(folder, inputs["image"])
    opgold_reduce(folder, scratch / "warm-up")  # installs the release, if need be
    rounds = [(opgold_reduce(folder, scratch / f"ours-{n}"), polygraphy_reduce(program, folder)) for n in range(ROUNDS)]
    ours, theirs = map(statistics.median, zip(*rounds, strict=True))
    our_result, their_result = described(scratch / "ours-0/model.onnx"), described(folder / "theirs.onnx")
    for name, seconds, (operators, values) in (("opgold", ours, our_result), ("Polygraphy", theirs, their_result)):
        print(f"150 nodes, {name}: {seconds:.1f} s, to {', '.join(operators)} with {values} input values")
    print(f"{theirs / ours:.1f} times faster, by the medians of {ROUNDS} alternating rounds")
    large = opgold_reduce(save(scratch / "1500", *pad_and_pool_network(1500)), scratch / "ours-1500")
    print(f"1,500 nodes, opgold: {large:.1f} s, to {', '.join(operators_in(scratch / 'ours-1500'))}")
    targets = {
        f"{LEAST_SPEED_UP} times faster than Polygraphy": theirs >= LEAST_SPEED_UP * ours,
        "smaller tensors than Polygraphy's": our_result[1] < their_result[1],
        "Pad and MaxPool alone": our_result[0] == operators_in(scratch / "ours-1500") == ["Pad", "MaxPool"],
        f"1,500 nodes in {MOST_SECONDS_FOR_1500} s": large < MOST_SECONDS_FOR_1500,
    }
    return [target for target, met in targets.items() if not met]


def main() -> int:
    parts = {"reports": reports, "speed": speed}
    if not set(sys.argv[1:]) <= parts.keys():
        sys.exit(__doc__)
    print(f"{host_hardware().model}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
    with tempfile.TemporaryDirectory() as scratch:
        missed = [target for name in sys.argv[1:] or parts for target in parts[name](Path(scratch))]
    print("\n".join(f"Missed: {target}" for target in missed) or "Every target is met.")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
