"""Times `opgold place` for each predicted target on MiniLM and ResNet50, as made by tools/real_models.py.

    python tools/bench_place.py FOLDER

Each figure is the whole command: its start, the worker's, the prediction, and every cure that it tries.
"""

import sys
from pathlib import Path

from benchmarking import BIN, machine, medians

ROUNDS = 3
LIMIT_SECONDS = 10


def main(folder: Path) -> None:
    commands = {
        f"{model} on {target}": [BIN / "opgold", "place", f"{model}.onnx", "--on", target]
        for model in ("minilm", "resnet50")
        for target in ("coreml", "nnapi")
    }
    print(machine())
    seconds = medians(commands, folder, ROUNDS)
    for name, median in seconds.items():
        print(f"{name:<20}{median:5.1f} s")
    if max(seconds.values()) > LIMIT_SECONDS:
        sys.exit(f"A prediction took over {LIMIT_SECONDS} s.")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
