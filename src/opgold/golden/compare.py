"""Holds outputs against goldens: names, then dtype, shape, the positions of NaN and infinities, and values."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from opgold.golden.tolerance import allowed_error, allowed_for_cancellation, is_explicit, is_plainly_close
from opgold.suite.case import Tolerance
from opgold.suite.inputs import is_float
from opgold.suite.mismatch import Kind, Mismatch
from opgold.worker.job import Tensors

Array = NDArray[Any]

_DRIFT_MARGIN = 2  # one way of deciding the close calls is only one sample of how far they can drift
_VACUOUS = 0.5  # of an output's standard deviation: an allowance above it would let real faults through


@dataclass(frozen=True)
class Rules:
    tolerance: Tolerance = field(default_factory=Tolerance)
    steps: Mapping[str, float] = field(default_factory=dict)  # one step of each quantised result of arithmetic
    precision: str | None = None  # what the model was lowered to, if anything
    # The oracle's outputs at that precision, or None. It is costly, so it is asked only about a mismatch.
    rough: Callable[[], Tensors | None] = lambda: None
    # How far close calls inside the model move each output (see close_calls.py). It is as costly.
    leeway: Callable[[], Tensors] = dict
    unchecked: Collection[str] = ()  # outputs to pass over


@dataclass(frozen=True)
class Findings:
    """One line for each output that is not plainly right."""

    faults: list[Mismatch] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)  # it passed, but so would nearly anything
    notes: list[str] = field(default_factory=list)  # it passed thanks to a step or to the leeway


def examine(actual: Tensors, golden: Tensors, rules: Rules) -> Findings:
    found = Findings()
    for name in {**golden, **actual}:
        if name in rules.unchecked:
            continue
        if name not in actual:
            found.faults.append(Mismatch(name, Kind.NAME, "the output is missing"))
        elif name not in golden:
            found.faults.append(Mismatch(name, Kind.NAME, "the golden has no such output"))
        elif fault := _Output(name, rules, found).fault(actual[name], golden[name]):
            found.faults.append(Mismatch(name, _kind_of(fault), fault))
    return found


def mismatches(actual: Tensors, golden: Tensors, rules: Rules) -> list[str]:
    """One line for each output that is not right."""
    return list(map(str, examine(actual, golden, rules).faults))


def _kind_of(fault: str) -> Kind:
    signs = {
        "dtype ": Kind.DTYPE,
        "shape ": Kind.SHAPE,
        " nan": Kind.NAN,
        "infinite": Kind.INFINITY,
        "differ": Kind.VALUES,
    }
    return next((kind for sign, kind in signs.items() if sign in fault), Kind.SHAPE)


def allowance(name: str, golden: Array, rules: Rules) -> Array:
    """How far each element of a numeric output may be from its golden."""
    with np.errstate(all="ignore"):
        widest = _Output(name, rules, Findings()).widest(golden).each
    return np.broadcast_to(widest, golden.size).astype(np.float64).reshape(golden.shape)


def all_nan_outputs(golden: Tensors) -> list[str]:
    """Outputs that any broken kernel could match."""
    return [
        name
        for name, value in golden.items()
        if isinstance(value, np.ndarray) and value.size and is_float(value.dtype) and np.isnan(value).all()
    ]


def flat_outputs(golden: Tensors) -> list[str]:
    """Outputs that many a broken kernel could match: empty ones, and floats that are one value throughout."""
    return [
        name
        for name, value in golden.items()
        if isinstance(value, np.ndarray)
        and (not value.size or (value.size > 1 and is_float(value.dtype) and (value == value.flat[0]).all()))
    ]


def largest_error(actual: Tensors, golden: Tensors) -> float | None:
    """The largest difference between finite floats of matching outputs."""
    errors = []
    for name, want in golden.items():
        got = actual.get(name)
        comparable = isinstance(want, np.ndarray) and isinstance(got, np.ndarray) and got.shape == want.shape
        if comparable and got is not None and got.dtype == want.dtype and is_float(want.dtype):
            with np.errstate(all="ignore"):
                difference = np.abs(got.astype(np.float64) - want.astype(np.float64))
            errors.append(float(np.max(difference, where=np.isfinite(difference), initial=0.0)))
    return max(errors, default=None)


class _Allowance(NamedTuple):
    each: Any
    overall: float | None = None  # for the root mean square of what exceeds the usual allowance
    for_close_calls: bool = False


@dataclass(frozen=True)
class _Output:
    name: str
    rules: Rules
    findings: Findings

    def fault(self, actual: Any, golden: Any) -> str | None:
        if not (isinstance(actual, np.ndarray) and isinstance(golden, np.ndarray)):
            return self._container_fault(actual, golden)
        if actual.dtype != golden.dtype:
            return f"dtype {actual.dtype}, want {golden.dtype}"
        if actual.shape != golden.shape:
            return f"shape {actual.shape}, want {golden.shape}"
        if golden.dtype.kind == "c":
            return self.fault(np.stack([actual.real, actual.imag], -1), np.stack([golden.real, golden.imag], -1))
        if is_float(golden.dtype):
            with np.errstate(all="ignore"):
                return self._float_fault(actual, golden)
        if golden.dtype.kind == "O":
            return _describe(actual, golden, np.asarray(actual != golden))
        # Never through floats, which cannot tell 2**53 from its neighbour.
        wide = np.uint64 if golden.dtype == np.uint64 else np.int64
        got, want = actual.astype(wide).ravel(), golden.astype(wide).ravel()
        distance = np.maximum(got, want).view(np.uint64) - np.minimum(got, want).view(np.uint64)
        return self._value_fault(actual, golden, distance)

    def usual(self, golden: Array) -> Any:
        """The allowance for the flattened golden that needs no further run of the oracle."""
        if not is_float(golden.dtype):
            return self._step_allowance()
        # A dequantised step is itself rounded, so it gets a hair more than its scale.
        steps = self._step_allowance() * 1.001
        return allowed_error(_finite(golden), self._precision(golden), self.rules.tolerance) + steps

    def widest(self, golden: Array) -> _Allowance:
        """With what the oracle's own rounding and the model's close calls add, unless the user has set the bounds."""
        tolerance, allowed, noise = self.rules.tolerance, self.usual(golden), 0.0
        if is_explicit(tolerance) or (self.name in self.rules.steps and tolerance.steps is not None):
            return _Allowance(allowed)
        if is_float(golden.dtype) and self.name not in self.rules.steps:
            rough = (self.rules.rough() or {}).get(self.name)
            if isinstance(rough, np.ndarray) and rough.shape == golden.shape:
                rough = np.where(np.isfinite(golden).ravel(), rough.astype(np.float64).ravel(), 0.0)
                allowed = allowed + allowed_for_cancellation(_finite(golden), rough, self._precision(golden))
                noise = _rms(_finite(rough - _finite(golden)))
        leeway = self.rules.leeway().get(self.name)
        if leeway is None or leeway["moved"].shape != golden.shape:
            return _Allowance(allowed)
        moved = leeway["moved"].ravel() * 1.001
        if not leeway["drifts"]:
            return _Allowance(np.maximum(allowed, np.where(moved, moved.max(), 0.0)), for_close_calls=True)
        # After one flipped step each later layer flips others, so any element may move far. Most must not.
        each, overall = np.maximum(allowed, _DRIFT_MARGIN * moved.max()), _DRIFT_MARGIN * max(_rms(moved), noise)
        return _Allowance(each, overall, for_close_calls=True)

    def _precision(self, golden: Array) -> str:
        return (self.rules.precision if golden.dtype.itemsize > 2 else None) or golden.dtype.name

    def _value_fault(self, actual: Array, golden: Array, error: Array) -> str | None:
        if not error.any():
            return None
        if not (error > (usual := self.usual(golden))).any():
            if self._step_allowance() and (count := int((error > usual - self._step_allowance()).sum())):
                off = f"{self.name}: {count} of {error.size} pass only by the steps that quantised results are allowed"
                self.findings.notes.append(f"{off}. --steps 0 forbids that.")
            return None
        each, overall, for_close_calls = self.widest(golden)
        if (error > each).any():
            return _describe(actual, golden, error > each, None if golden.dtype.kind == "b" else error, each)
        if overall is not None and (excess := _rms(np.maximum(error - usual, 0.0))) > overall:
            fault = _describe(actual, golden, error > usual, error, each)
            return f"{fault}, and by {excess:.3g} in root mean square, allowed {overall:.3g}"
        if for_close_calls:
            want, text = _finite(golden), f"{self.name} is off by up to {error.max():.3g}"
            spread = np.std(want) or np.abs(want).max()
            if (np.median(each) if overall is None else overall) > _VACUOUS * spread:
                self.findings.doubts.append(f"{text}, but close calls inside the model can change it that much.")
            else:
                self.findings.notes.append(f"{text}, which close calls inside the model explain.")
        return None

    def _container_fault(self, actual: Any, golden: Any) -> str | None:
        if isinstance(actual, list) and isinstance(golden, list):
            if len(actual) != len(golden):
                return f"a sequence of {len(actual)}, want {len(golden)}"
            pairs: Any = enumerate(zip(actual, golden, strict=True))
        elif isinstance(actual, dict) and isinstance(golden, dict):
            if actual.keys() != golden.keys():
                return f"keys {list(actual)}, want {list(golden)}"
            pairs = (
                (key, (np.asarray(actual[key], np.float32), np.asarray(golden[key], np.float32))) for key in golden
            )
        else:
            return None if actual is None and golden is None else f"{_kind(actual)}, want {_kind(golden)}"
        return next((f"item {key}: {fault}" for key, pair in pairs if (fault := self.fault(*pair))), None)

    def _step_allowance(self) -> float:
        """The case's `steps`, or one, for a quantised result of arithmetic. Nothing for any other output."""
        steps = self.rules.tolerance.steps
        return self.rules.steps.get(self.name, 0.0) * (1 if steps is None else steps)

    def _float_fault(self, actual: Array, golden: Array) -> str | None:
        got, want = actual.astype(np.float64).ravel(), golden.astype(np.float64).ravel()
        if is_plainly_close(got, want, self._precision(golden), self.rules.tolerance):
            return None
        finite = np.isfinite(want)
        special_differs = np.where(finite, ~np.isfinite(got), (got != want) & ~(np.isnan(got) & np.isnan(want)))
        if special_differs.any():
            return _describe(actual, golden, special_differs, what="differ in being NaN or infinite")
        got, want = np.where(finite, got, 0.0), np.where(finite, want, 0.0)
        return self._value_fault(actual, golden, np.abs(got - want))


def _finite(array: Array) -> Array:
    return np.nan_to_num(array.astype(np.float64).ravel(), posinf=0.0, neginf=0.0)


def _rms(array: Array) -> float:
    return float(np.sqrt(np.mean(np.square(array))))


def _describe(
    actual: Array, golden: Array, bad: Array, error: Array | None = None, allowed: Any = 0, what: str = "differ"
) -> str | None:
    bad = bad.ravel()
    if not bad.any():
        return None
    at = int(np.argmax(bad if error is None else np.where(bad, error.ravel(), 0)))
    where = list(map(int, np.unravel_index(at, golden.shape)))
    got, want = (repr(item) if isinstance(item, str) else item for item in (actual.flat[at], golden.flat[at]))
    text = f"{int(bad.sum())} of {bad.size} {what}; {'first' if error is None else 'worst'} at {where} is "
    text += f"{got!s}, want {want!s}"
    if error is not None:
        text += f" (off by {error.ravel()[at]:.3g}, allowed {np.broadcast_to(allowed, bad.shape)[at]:.3g})"
    return text


def _kind(value: Any) -> str:
    kinds = {np.ndarray: "a tensor", list: "a sequence", dict: "a map"}
    return next((text for kind, text in kinds.items() if isinstance(value, kind)), "nothing")
