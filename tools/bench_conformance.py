"""ONNX's node cases on the installed ONNX Runtime: opgold beside onnx.backend.test.BackendTest.

python tools/bench_conformance.py   their times, then every case on which they disagree. Fails if one is unexplained.

BackendTest generates the cases in every run, and runs them in its own process.
"""

import json
import os
import re
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from benchmarking import BIN, machine, run

# BackendTest in the way that costs it least: the node cases alone, on the CPU alone, and with no traceback printed.
BACKEND_TEST = """
import json, onnx.backend.test, onnxruntime.backend

TestNodes = onnx.backend.test.BackendTest(onnxruntime.backend, __name__).test_cases["OnnxBackendNodeModelTest"]
for name in [name for name in vars(TestNodes) if name.endswith("_cuda")]:
    delattr(TestNodes, name)

if __name__ == "__main__":
    failures = {}
    for name in [name for name in vars(TestNodes) if name.endswith("_cpu")]:
        try:
            getattr(TestNodes(name), name)()
            failures[name.removesuffix("_cpu")] = ""
        except Exception as error:
            failures[name.removesuffix("_cpu")] = f"{type(error).__name__}: {error}"
    with open("theirs.json", "w") as file:
        json.dump(failures, file)
"""
PYTEST = [BIN / "pytest", "-q", "--disable-plugin-autoload", "-p", "no:cacheprovider"]
CHECK = [BIN / "opgold", "check", "opgold.conformance", "--results", "ours.jsonl"]
# Each with the status that it must end with. The first fills the cache, which is emptied before every round.
COMMANDS = {
    "opgold check, first run": (CHECK, 0),
    "opgold check": (CHECK, 0),
    "BackendTest, in a plain loop": ([sys.executable, "test_backend.py"], 0),
    "pytest with opgold": ([*PYTEST, "-p", "opgold.plugin", "--pyargs", "opgold.conformance"], 0),
    "pytest with BackendTest": ([*PYTEST, "--tb=no", "test_backend.py"], 1),
}
ROUNDS = 3
# What BackendTest's failure says, opgold's outcome and message, and why they differ.
EXPLANATIONS = [
    (r"Numpy_type \d+ can't be|No corresponding Numpy type", "ok|wrong", "it cannot pass a type that numpy lacks"),
    (r"ACTUAL: dtype\('uint8'\)\s+DESIRED: dtype\(float8_e4m3fn\)", "ok", "it gets float8 back as uint8"),
    ("Unable to compare expected type", "ok", "it cannot compare a sequence that holds a scalar"),
    ("", "unavailable.*random numbers", "the expected output is random"),
]


def times(root: Path) -> None:
    rounds = []
    for number in range(ROUNDS):
        os.environ["OPGOLD_CACHE"] = str(root / f"cache{number}")
        rounds.append({name: run(command, root, [status]) for name, (command, status) in COMMANDS.items()})
    for name in COMMANDS:
        seconds = sorted(each[name] for each in rounds)
        print(f"{name:<30}{seconds[ROUNDS // 2]:6.1f} s  ({seconds[0]:.1f} to {seconds[-1]:.1f})")


def agree(theirs: str, ours: dict[str, str]) -> bool:
    """Failing for different reasons is a disagreement too."""
    if ours["outcome"] == "refused":
        return ours["message"][:60] == theirs[:60]
    return ours["outcome"] == ("ok" if not theirs else "wrong" if theirs.startswith("AssertionError") else None)


def disagreements(root: Path) -> None:
    theirs = json.loads((root / "theirs.json").read_text())
    records = map(json.loads, (root / "ours.jsonl").read_text().splitlines())
    ours = {record["case"].partition("::")[2]: record for record in records}
    if ours.keys() != theirs.keys():
        sys.exit(f"They ran different cases: {sorted(ours.keys() ^ theirs.keys())}")
    right = sum(record["outcome"] == "ok" for record in ours.values())
    print(f"Of {len(ours)} cases, BackendTest passes {list(theirs.values()).count('')} and opgold {right}.")
    groups = defaultdict(list)
    for name, record in ours.items():
        if not agree(theirs[name], record):
            seen = f"{record['outcome']} {record['message']}"
            fits = (why for said, own, why in EXPLANATIONS if re.search(said, theirs[name]) and re.match(own, seen))
            groups[next(fits, "UNEXPLAINED"), record["outcome"]].append(name)
    for (why, outcome), names in sorted(groups.items()):
        print(f"\n{len(names)} are {outcome} in opgold and not in BackendTest: {why}\n  {' '.join(names)}")
    if any(why == "UNEXPLAINED" for why, _ in groups):
        sys.exit("Look into the unexplained cases.")


if __name__ == "__main__":
    print(machine())
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "test_backend.py").write_text(BACKEND_TEST)
        times(Path(scratch))
        disagreements(Path(scratch))
