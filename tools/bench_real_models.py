"""Checks the models that people ship: whether each is `ok`, whether a fault in it shows, and what that costs.

    python tools/bench_real_models.py FOLDER [NAME]...    # as tools/real_models.py filled it

A planted model's outputs are held against the sound model's allowance, as a faulty runtime's would be. The exit status
is 1 if a sound model misses its target of time or memory.
"""

import json
import sys
import tempfile
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil
from benchmarking import machine, run
from onnx import numpy_helper, save_tensor

from opgold import integers, uniform

MASK = (np.arange(24) < [[24], [17]]).astype(np.int64)
TEXT = {
    "input_ids": integers(1000, 20000, shape=MASK.shape).draw("input_ids") * MASK,
    "attention_mask": MASK,
    "token_type_ids": 0 * MASK,
}
PLANTED_INPUTS = {
    **{f"minilm-{kind}": TEXT for kind in ("fused", "fused-int8", "4bit", "4bit-level4")},
    "resnet50-qoperator": {"image": uniform(shape=(1, 3, 224, 224)).draw("image")},
}
DECODER, STEPS = "distilgpt2", "--feedback-steps=8"
TARGET_SECONDS, DECODER_SECONDS, TARGET_MB = 15, 60, 2048


class Cost(NamedTuple):
    """Of the command and its workers together."""

    seconds: float
    cpu_seconds: float
    peak_mb: float

    def __str__(self) -> str:
        return f"{self.seconds:5.1f} s ({self.cpu_seconds:4.1f} s of CPU) {self.peak_mb:5.0f} MB"


def opgold(*arguments: object, outcome: str, scratch: Path) -> Cost:
    """Stops the benchmark unless the command's last record has that outcome."""
    peak, cpu, done = 0, {}, threading.Event()

    def watch() -> None:
        nonlocal peak
        while not done.wait(0.05):
            with suppress(psutil.Error):
                processes = psutil.Process().children(recursive=True)
                peak = max(peak, sum(each.memory_info().rss for each in processes))
                cpu.update({each.pid: sum(each.cpu_times()[:2]) for each in processes})

    threading.Thread(target=watch, daemon=True).start()
    seconds = run([sys.executable, "-m", "opgold", *arguments, "--results=results.jsonl"], scratch, [0, 1])
    done.set()
    record = json.loads((scratch / "results.jsonl").read_text().splitlines()[-1])
    if record["outcome"] != outcome:
        sys.exit(f"{record['case']} is {record['outcome']}, not {outcome}. {record['message']}")
    return Cost(seconds, sum(cpu.values()), peak / 2**20)


def with_planted_outputs(model: Path, folder: Path) -> Path:
    import onnxruntime

    inputs = PLANTED_INPUTS[model.stem]
    (data := folder / "test_data_set_0").mkdir(parents=True)
    (folder / "model.onnx").symlink_to(model)
    (output,) = onnxruntime.InferenceSession(model.with_suffix(".planted.onnx")).run(None, inputs)
    for index, (name, value) in enumerate(inputs.items()):
        save_tensor(numpy_helper.from_array(value, name), data / f"input_{index}.pb")
    save_tensor(numpy_helper.from_array(output), data / "output_0.pb")
    return folder


def measure(model: Path, scratch: Path) -> bool:
    """Whether it met its targets."""
    if model.stem == DECODER:  # stored outputs are of one step, and its fault shows from the second
        flags, seconds = [STEPS], DECODER_SECONDS
        planted = ["compare", model, model.with_suffix(".planted.onnx")]
    else:
        flags, seconds = [], TARGET_SECONDS
        planted = ["check", with_planted_outputs(model, scratch / model.stem)]
    sound = opgold("check", model, *flags, outcome="ok", scratch=scratch)
    faulty = opgold(*planted, *flags, outcome="wrong", scratch=scratch)
    met = sound.seconds < seconds and sound.peak_mb < TARGET_MB
    missed = "" if met else f"   over its target of {seconds} s and {TARGET_MB} MB"
    print(f"{model.stem:<20} ok {sound}   planted: wrong {faulty}{missed}", flush=True)
    return met


def main(folder: Path, names: Sequence[str] = ()) -> None:
    print(machine())
    with tempfile.TemporaryDirectory() as scratch:
        models = [folder.resolve() / f"{name}.onnx" for name in names or (*PLANTED_INPUTS, DECODER)]
        met = [measure(model, Path(scratch)) for model in models]
    sys.exit(not all(met))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
