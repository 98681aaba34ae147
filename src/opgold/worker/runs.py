"""Runs one session as an app does: many times, with inputs that are freed afterwards and outputs that are kept."""

from __future__ import annotations

import time
import weakref
from collections.abc import Callable
from copy import deepcopy
from typing import Any

import numpy as np

from opgold.worker import measure
from opgold.worker.backend import Session
from opgold.worker.job import TOO_SLOW, Job, Report, Tensors

_PASSES_KEPT = 16  # before their outputs are read, which bounds the memory of many repeats
_FREED = 0x5A  # every byte of a freed input: about 1.5e16 as a float32


def run_all(session: Session, job: Job, report: Report, begin_run: Callable[[], None]) -> None:
    """Fills in the report, even if a run raises."""
    sets = [job.inputs, *job.further]
    kept, began = _Kept(report, sets), time.perf_counter()
    try:
        for done in range(1, job.repeat + 1):
            fed: Tensors = {}
            for place, inputs in enumerate(sets):
                if done == 1 and place and not _takes(session, job, {**inputs, **fed}):
                    report.declined = len(sets) - place
                    del sets[place:]
                    break
                begin_run()
                outputs = kept.run(session, {**inputs, **fed})
                fed = {name: outputs[source] for name, source in job.feedback.items() if source in outputs}
            if done % _PASSES_KEPT == 0:
                kept.read()
            if session.keeps_state:
                report.unrepeated = "it keeps state from one run to the next"
                break
            if done == 1 and 0 < job.slow_s < time.perf_counter() - began:
                report.unrepeated = TOO_SLOW
                break
    finally:
        kept.read()


def _takes(session: Session, job: Job, inputs: Tensors) -> bool:
    def shapes(tensors: Tensors) -> dict[str, Any]:
        return {name: getattr(value, "shape", None) for name, value in tensors.items()}

    return not session.keeps_state and (session.resizes or shapes(inputs) == shapes(job.inputs))


class _Kept:
    """The outputs that the app still holds, and the memory of the inputs that it has freed."""

    def __init__(self, report: Report, sets: list[Tensors]) -> None:
        self._report, self._sets = report, sets
        self._unread: list[Tensors] = []
        self._memory: list[Any] = []
        self._read: list[Tensors | int] = []

    def run(self, session: Session, inputs: Tensors) -> Tensors:
        lent = {name: self._lend(value) for name, value in inputs.items()} if session.gives_away_outputs else inputs
        began = time.perf_counter()
        outputs = session.run(lent)
        if "first_run_s" not in self._report.measures:
            self._report.measures.update(first_run_s=time.perf_counter() - began, **measure.memory())
        self._unread.append(outputs if session.gives_away_outputs else deepcopy(outputs))
        return self._unread[-1]

    def read(self) -> None:
        report = self._report
        for outputs in self._unread:
            twin = len(self._read) % len(self._sets)  # the same run of the first pass
            same = twin < len(self._read) and same_bits(outputs, self._read[twin])
            self._read.append(twin if same else {name: self._safe(name, value) for name, value in outputs.items()})
        self._unread, self._memory = [], []
        if self._read and isinstance(first := self._read[0], dict):
            report.outputs, report.later = first, self._read[1:]

    def _lend(self, value: Any) -> Any:
        """A copy that is overwritten once nothing refers to it, as an allocator would do sooner or later."""
        if not isinstance(value, np.ndarray) or value.dtype.kind not in "biufc" or not value.size:
            return value
        memory = bytearray(value.nbytes)
        lent: Any = np.ndarray(value.shape, value.dtype, memory)
        lent[...] = value
        self._memory.append(np.frombuffer(memory, np.uint8))
        weakref.finalize(lent, self._memory[-1].fill, _FREED)
        return lent

    def _safe(self, name: str, value: Any) -> Any:
        if not (isinstance(value, np.ndarray) and any(np.may_share_memory(value, each) for each in self._memory)):
            return value
        note = f"The output {name} lies in an input's memory, which was overwritten after the input was freed."
        if note not in self._report.notes and (np.frombuffer(value.tobytes(), np.uint8) == _FREED).all():
            self._report.notes.append(note)
        return value.copy()


def same_bits(ours: Any, theirs: Any) -> bool:
    if ours is theirs:
        return True
    if type(ours) is not type(theirs):
        return False
    if isinstance(ours, dict):
        return list(ours) == list(theirs) and all(map(same_bits, ours.values(), theirs.values()))
    if isinstance(ours, list):
        return len(ours) == len(theirs) and all(map(same_bits, ours, theirs))
    if not isinstance(ours, np.ndarray):
        return bool(ours == theirs)
    if (ours.dtype, ours.shape) != (theirs.dtype, theirs.shape):
        return False
    return bool(ours.tolist() == theirs.tolist() if ours.dtype.hasobject else ours.tobytes() == theirs.tobytes())
