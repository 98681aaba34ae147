"""Finds the smallest gain error that the tolerance rule catches on real networks, and what checking them costs.

    python tools/real_models.py FOLDER
    OPENBLAS_NUM_THREADS=1 python tools/bench_tolerance.py FOLDER [NAME...]

ONNX Runtime's own answer is scaled by 1 + gain and held against the oracle's. Times are processor time.
"""

import math
import os
import sys
import time
from pathlib import Path

import numpy as np
import onnx

from opgold import Tolerance, uniform
from opgold.formats.onnx.graphs import onnx_artifact
from opgold.golden.asking import exact_outputs
from opgold.golden.questions import answer
from opgold.golden.reference import Arithmetic, Golden, Reference

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime
from onnxruntime.transformers.float16 import convert_float_to_float16

FILES = {  # and the gain to aim for
    "minilm-float32": ("minilm", 0.001),
    "minilm-float16": ("minilm", 0.03),
    "minilm-int8": ("minilm-int8", 0.1),
    "resnet50-float32": ("resnet50", 0.001),
    "resnet50-float16": ("resnet50", 0.03),
    "resnet50-int8": ("resnet50-uint8", 0.1),
}


def inputs_of(name: str) -> dict[str, np.ndarray]:
    if name.startswith("resnet50"):
        return {"image": uniform(shape=(1, 3, 224, 224)).draw("image")}
    tokens = np.array([[101, *np.random.default_rng(0).integers(1000, 20000, 30), 102]])
    return {"input_ids": tokens, "attention_mask": np.ones_like(tokens), "token_type_ids": np.zeros_like(tokens)}


def measure(name: str, path: Path) -> tuple[float, str]:
    proto, inputs = onnx.load(path), inputs_of(name)
    if name.endswith("float16"):
        proto = convert_float_to_float16(proto, keep_io_types=True)
    model = onnx_artifact(proto)

    def ask(question: str, **arguments: object) -> object:
        return answer(question, model, inputs, math.inf, **arguments)

    started = time.process_time()
    golden = exact_outputs(ask, model)
    oracle = time.process_time() - started
    (output,) = golden
    (got,) = onnxruntime.InferenceSession(model.data, providers=["CPUExecutionProvider"]).run(None, inputs)
    reference = Reference(model, inputs, Golden(golden, "oracle"), Tolerance(), (), ask)

    started = time.process_time()
    healthy = reference.examine({output: got}, Arithmetic())
    right = time.process_time() - started
    bound = reference.allowance(output, Arithmetic()).bound
    wrong = time.process_time() - started
    if healthy.mismatches or healthy.unchecked:
        sys.exit(f"{name} is healthy, but: {healthy}")

    missed, caught = 1e-7, 1.0
    while caught / missed > 1.02:
        gain = math.sqrt(missed * caught)
        found = reference.examine({output: got * np.float32(1 + gain)}, Arithmetic())
        missed, caught = (missed, gain) if found.mismatches else (gain, caught)
    used = np.max(np.abs(got - golden[output]) / bound)
    costs = f"oracle {oracle:.1f} s, then {right / oracle:.1f} times that if right and {wrong / oracle:.1f} if wrong"
    return caught, f"a healthy run uses {used:.0%} of its bound; {costs}"


def main(folder: Path, names: list[str]) -> None:
    onnxruntime.set_default_logger_severity(3)
    for name in names or FILES:
        stem, aim = FILES[name]
        caught, more = measure(name, folder / f"{stem}.onnx")
        print(f"{name}: catches {caught:.3%} (aim {aim:.1%}); {more}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
