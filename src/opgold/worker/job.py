"""What the host asks of a worker or a device, and what comes back. Neither side of it holds a judgement."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

# By name. A value is a numpy array, or a list or None for ONNX's sequences and optionals.
Tensors = dict[str, Any]
TOO_SLOW = "it is slow, and --repeat does not insist"


class Order(NamedTuple):
    """What a worker is started to serve. The host takes it from the runtime's `Spec`."""

    backend: str
    variant: str
    distribution: str | None
    module: str | None
    converts: bool


@dataclass(frozen=True, eq=False)
class Artifact:
    """A model in one format, held in memory or, for a user's file, left where it is."""

    format: str  # such as onnx, tflite, circle or mil
    data: bytes = b""
    path: str | None = None
    sidecars: list[str] = field(default_factory=list)  # external data, relative to the folder of `path`
    meta: dict[str, Any] = field(default_factory=dict)  # what a converter must tell the runtime, such as layouts

    def read(self) -> bytes:
        return Path(self.path).read_bytes() if self.path else self.data


@dataclass(frozen=True, eq=False)
class Job:
    model: Artifact
    inputs: Tensors
    variant: str = ""
    options: dict[str, Any] = field(default_factory=dict)
    threads: int = 0  # 0 leaves the choice to the runtime
    timeout: float = 120.0  # seconds for each stage, and for each run
    # One session makes a pass over `inputs` and then each of `further`, `repeat` times. An executor may make fewer
    # runs than that, down to the first alone: its report shows which it made.
    further: list[Tensors] = field(default_factory=list)
    feedback: dict[str, str] = field(default_factory=dict)  # inputs that `further` leaves to the last run's outputs
    repeat: int = 1
    slow_s: float = 0.0  # if above zero, a first pass that takes longer is not repeated
    column_major: list[str] = field(default_factory=list)  # inputs that were laid out so; they all arrive row-major
    load_only: bool = False  # to learn its placement, without running it; only workers on the host are asked this


@dataclass
class Report:
    status: str  # ok, refused, crash, timeout, unavailable or error
    stage: str  # the last one begun: start, convert, load, run or time
    message: str = ""
    signal: str | None = None  # for a crash: "SIGSEGV", or "exit 3"
    log: str = ""
    startup_log: str = ""  # what the runtime printed when it was imported
    outputs: Tensors = field(default_factory=dict)
    converted: Artifact | None = None  # a converter's answer, in place of outputs
    precision: str | None = None  # "float16" when the job asked for less precision than the model declares
    predates: bool = False  # refused only because the release is older than the model's opset
    bad_input: bool = False  # the error is the user's, such as an option's value
    # {"accelerator": NAME or None, "reasons": [TEXT],
    #  "providers": {NAME: {"nodes": N, "partitions": N or None, "operators": {TYPE: N}}},
    #  "left": [{"node": NAME, "operator": TYPE, "reason": TEXT}], where the accelerator answers for each node}
    placement: dict[str, Any] | None = None
    measures: dict[str, float] = field(default_factory=dict)  # such as load_s, first_run_s and peak_memory_mb
    details: dict[str, Any] = field(default_factory=dict)  # small JSON facts, copied into the result
    # The outputs of each run after the first, or the number of an earlier run, from 0, that gave the same bits.
    later: list[Tensors | int] = field(default_factory=list)
    declined: int = 0  # how many of the job's `further` inputs, from their end, the session could not take
    runs_begun: int = 1  # so the last of them is the one that a failure to run is about
    unrepeated: str = ""  # why, if it made one pass where the job asked for more
    notes: list[str] = field(default_factory=list)  # for people
