"""Times `opgold place` for each predicted target on MiniLM and ResNet50, as made by tools/real_models.py.

    python tools/bench_place.py FOLDER

Each figure is the whole command: its start, the worker's, the prediction, and every cure that it tries.
"""

import os
import statistics
import sys
from itertools import product
from pathlib import Path

from benchmarking import BIN, machine, run

ROUNDS = 3
LIMIT_SECONDS = 10


def measured(model: str, target: str, folder: Path) -> tuple[float, float]:
    """Seconds on the clock, and of processor time in all its processes."""
    before = os.times()
    wall = run([BIN / "opgold", "place", f"{model}.onnx", "--on", target], folder)
    after = os.times()
    return wall, after.children_user + after.children_system - before.children_user - before.children_system


def main(folder: Path) -> None:
    print(machine())
    longest = 0.0
    for model, target in product(("minilm", "resnet50"), ("coreml", "nnapi")):
        rounds = [measured(model, target, folder) for _ in range(ROUNDS)]
        wall, processor = map(statistics.median, zip(*rounds, strict=True))
        print(f"{f'{model} on {target}':<20}{wall:5.1f} s, {processor:5.1f} s of processor time")
        longest = max(longest, wall)
    if longest > LIMIT_SECONDS:
        sys.exit(f"A prediction took over {LIMIT_SECONDS} s.")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
