"""A golden, and what it takes to hold a run's outputs against it."""

import threading
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from opgold.formats.lite.file import BadModelFile, LiteFile
from opgold.formats.onnx.graphs import read_onnx
from opgold.golden.arithmetic import output_steps, quantises, working_precision
from opgold.golden.asking import Ask, OracleGaveUp, exact_outputs
from opgold.golden.compare import Rules, allowance, examine, largest_error, mismatches
from opgold.golden.unknown import Unknown
from opgold.suite.case import Tolerance
from opgold.suite.mismatch import Mismatch
from opgold.worker.job import Artifact, Tensors


@dataclass(frozen=True)
class Golden:
    outputs: Tensors
    source: str  # for people and results: "oracle", "suite", "files", or a runtime and its version
    made_by: tuple[str, str] | None = None  # the runtime and version that it must not be used to judge
    note: str | None = None  # a warning for every result that is held against it
    unknown: Mapping[str, Unknown] = field(default_factory=dict)  # the outputs that it leaves out, and why
    given: bool = False  # a user's stored outputs, which may themselves be wrong


@dataclass(frozen=True)
class Arithmetic:
    """What a target does beyond what the model says."""

    precision: str | None = None  # "float16" if a converter or the runtime lowered the model
    sums_in_float16: bool = False


@dataclass(frozen=True)
class Allowance:
    bound: NDArray[np.float64]  # for each element
    reason: str


@dataclass(frozen=True)
class Findings:
    mismatches: tuple[Mismatch, ...] = ()
    unchecked: tuple[str, ...] = ()  # a sentence for each output whose allowance says nothing
    notes: tuple[str, ...] = ()
    max_error: float | None = None


class Reference:
    """One for each model, inputs and golden. Targets and threads share it, and with it the oracle's answers."""

    def __init__(
        self, model: Artifact, inputs: Tensors, golden: Golden, tolerance: Tolerance, ignored: Collection[str], ask: Ask
    ) -> None:
        self._model, self._inputs, self._golden, self._tolerance, self._ask = model, inputs, golden, tolerance, ask
        self._passed_over = {*ignored, *golden.unknown}
        self._lock = threading.RLock()
        self._memo: dict[object, Any] = {}

    def examine(self, outputs: Tensors, arithmetic: Arithmetic, halved: Collection[str] = ()) -> Findings:
        """`halved` names the outputs that a converter made float16."""
        wanted = self._wanted(halved)
        found = examine(outputs, wanted, self._rules(arithmetic.precision))
        return Findings(tuple(found.faults), tuple(found.doubts), tuple(found.notes), largest_error(outputs, wanted))

    def allowance(self, name: str, arithmetic: Arithmetic, halved: Collection[str] = ()) -> Allowance:
        want = self._wanted(halved)[name]
        real = np.abs(want) if want.dtype.kind == "c" else want
        return Allowance(allowance(name, real, self._rules(arithmetic.precision)), "rounding")

    def _wanted(self, halved: Collection[str]) -> Tensors:
        return {name: each.astype("float16") if name in halved else each for name, each in self._golden.outputs.items()}

    def _rules(self, precision: str | None) -> Rules:
        steps, own, _ = self._graph_facts

        def rough() -> Tensors | None:
            exact = self._known_exactly()
            outputs = self._once(("rough", precision), lambda: self._ask("rough", precision=precision)) if exact else {}
            return _with_error_of(self._golden.outputs, outputs, exact)

        def leeway() -> Tensors:
            exact, at = self._known_exactly(), precision or own
            return self._once(("leeway", at), lambda: self._ask("leeway", precision=at, exact=exact)) if exact else {}

        return Rules(self._tolerance, steps, precision or own, rough, leeway, self._passed_over)

    def _once(self, key: object, compute: Callable[[], Tensors]) -> Tensors:
        with self._lock:
            if key not in self._memo:
                self._memo[key] = {}
                with suppress(OracleGaveUp):
                    self._memo[key] = compute()
            found: Tensors = self._memo[key]
            return found

    @cached_property
    def _graph_facts(self) -> tuple[dict[str, float], str | None, bool]:
        if self._model.format == "onnx":
            graph = read_onnx(self._model, weights=False).graph
            return output_steps(graph), working_precision(graph), quantises(graph)
        if self._model.format in ("tflite", "circle"):
            with suppress(BadModelFile):
                outputs = LiteFile(self._model).signature()["outputs"]
                return {end["name"]: end["step"] for end in outputs if end["step"]}, None, False
        return {}, None, False

    def _known_exactly(self) -> Tensors:
        if self._model.format != "onnx":
            return {}
        answered = self._once("exact", lambda: exact_outputs(self._ask, self._model))
        exact = {name: value for name, value in answered.items() if isinstance(value, np.ndarray)}
        if self._golden.source.startswith("baseline") and self._graph_facts[2]:
            # Another model's answer. If this one computes something else, its own drift is no excuse for that.
            theirs = {name: value for name, value in self._golden.outputs.items() if name in exact}
            return {n: exact[n] for n in theirs if not mismatches({n: exact[n]}, {n: theirs[n]}, Rules())}
        return exact


def same_goldens(stored: Tensors, fresh: Tensors, tolerance: Tolerance) -> bool:
    """Whether only the last bits differ, as they do between processors. The case's own tolerance may be the tighter."""
    return not any(mismatches(stored, fresh, Rules(each)) for each in (Tolerance(), tolerance))


def _with_error_of(golden: Tensors, rough: Tensors, exact: Tensors) -> Tensors:
    moved = {}
    for name, value in golden.items():
        alike = [each[name].shape for each in (golden, rough, exact) if isinstance(each.get(name), np.ndarray)]
        if len(alike) == 3 and len(set(alike)) == 1 and "float" in value.dtype.name:
            with np.errstate(all="ignore"):
                wide, approximate, precise = (each[name].astype(np.float64) for each in (golden, rough, exact))
                moved[name] = np.asarray(wide + (approximate - precise))
    return moved
