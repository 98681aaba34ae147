"""A golden, and the tolerance rule that compares a run's outputs with it. See docs/reference/verdicts.md."""

import threading
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np

from opgold.formats import find_format
from opgold.golden.allowance import Allowance, Spread
from opgold.golden.arithmetic import Outline, outline
from opgold.golden.asking import Ask, OracleGaveUp, exact_outputs
from opgold.golden.compare import distance, finite, form_fault, largest_error, overflowed, special_fault, tensors_in
from opgold.golden.fidelity import Fidelity
from opgold.golden.floors import Floors
from opgold.golden.rule import Check, Finding
from opgold.golden.tolerance import PRECISIONS, Arithmetic, is_explicit, unaided_bound
from opgold.golden.unknown import Unknown
from opgold.suite.case import Tolerance
from opgold.suite.mismatch import Cause, Kind, Mismatch
from opgold.worker.job import Artifact, Tensors

__all__ = ["Allowance", "Arithmetic", "Findings", "Golden", "Reference", "same_goldens"]

T = TypeVar("T")

_DATA_AT_FAULT = "The runtime agrees with the oracle, so the model or the stored outputs are at fault"
_COARSE = "agrees with the oracle. The given outputs are less precise."


@dataclass(frozen=True)
class Golden:
    outputs: Tensors
    source: str  # for people and results: "oracle", "suite", "files", or a runtime and its version
    made_by: tuple[str, str] | None = None  # the runtime and version that it must not be used to judge
    note: str | None = None  # a warning for every result that is held against it
    unknown: Mapping[str, Unknown] = field(default_factory=dict)  # the outputs that it leaves out, and why
    given: bool = False  # a user's stored outputs, which may themselves be wrong
    of_baseline: bool = False  # some of it is the baseline's in a comparison, which may be another model


@dataclass(frozen=True)
class Findings:
    mismatches: tuple[Mismatch, ...] = ()
    unchecked: tuple[str, ...] = ()  # a sentence for each output whose allowance says nothing
    notes: tuple[str, ...] = ()
    max_error: float | None = None
    accuracy: dict[str, Any] | None = None  # the figures, where limits on them replace the rule

    @classmethod
    def of(cls, fidelity: Fidelity) -> "Findings":
        record, mismatches = fidelity.record(), fidelity.mismatches()
        error = max((each["max_error"] for each in record["outputs"].values() if "max_error" in each), default=None)
        notes = () if mismatches else (f"{fidelity.summary()}.",)
        return cls(mismatches, tuple(fidelity.idle_limits()), notes, error, record)


class Reference:
    """One for each model, inputs and golden. Targets and threads share it, and with it the oracle's answers."""

    def __init__(
        self, model: Artifact, inputs: Tensors, golden: Golden, tolerance: Tolerance, ignored: Collection[str], ask: Ask
    ) -> None:
        self._model, self._golden, self._tolerance, self._ask = model, golden, tolerance, ask
        self._passed_over = {*ignored, *golden.unknown}
        self._lock = threading.RLock()
        self._answers: dict[object, Any] = {}

    def examine(
        self, outputs: Tensors, arithmetic: Arithmetic, halved: Collection[str] = (), *, by_oracle: bool = False
    ) -> Findings:
        """`halved` names the outputs that a converter made float16. `by_oracle`: the oracle's own code made them."""
        if self._tolerance.limits_accuracy:
            fidelity = Floors(self._tolerance)
            fidelity.add(outputs, self._golden.outputs)
            return Findings.of(fidelity)
        mismatches, unchecked, notes = [], [], []
        with np.errstate(all="ignore"):
            wanted = _halve(self._golden.outputs, halved)
            for name in (name for name in {**wanted, **outputs} if name not in self._passed_over):
                if name not in outputs or name not in wanted:
                    text = "the output is missing" if name in wanted else "the golden has no such output"
                    mismatches.append(Mismatch(name, Kind.NAME, text))
                    continue
                own = arithmetic.of_output(name)
                found = self._examine(name, outputs[name], wanted[name], own)
                coarse = bool(found.mismatch) and not by_oracle and self._is_coarse(outputs[name], wanted[name])
                if (
                    found.mismatch
                    and (coarse or self._golden.given)
                    and self._oracle_agrees(name, outputs, own, halved)
                ):
                    found = Finding(note=f"{name} {_COARSE}") if coarse else _blaming_the_data(found.mismatch)
                elif found.mismatch and found.mismatch.cause == Cause.RUNTIME:
                    found = self._at_an_edge(found.mismatch, outputs[name], wanted[name], own) or found
                elif not found.mismatch and name in halved:
                    found = _too_large_to_halve(name, self._golden.outputs[name], self._tolerance) or found
                mismatches += [found.mismatch] if found.mismatch else []
                unchecked += [found.unchecked] if found.unchecked else []
                notes += [found.note] if found.note else []
            if not mismatches:
                notes += self._overflow_warnings(wanted, arithmetic)
        return Findings(tuple(mismatches), tuple(unchecked), tuple(notes), largest_error(outputs, wanted))

    def allowance(self, name: str, arithmetic: Arithmetic, halved: Collection[str] = (), item: int = 0) -> Allowance:
        """What `examine` allows a tensor, or that item of a sequence. A complex one has its parts on a last axis."""
        with np.errstate(all="ignore"):
            return [*self._checks(name, _halve(self._golden.outputs, halved)[name], arithmetic)][item].widest

    def _examine(self, name: str, actual: Any, golden: Any, arithmetic: Arithmetic) -> Finding:
        if fault := form_fault(actual, golden):
            if fault[0] == Kind.SHAPE and self._outline.shaped_by_data and not is_explicit(self._tolerance):
                spread = self._spread(name, 0, arithmetic, noisy=True)
                if isinstance(spread, Spread) and "RESHAPED" in spread.marks:
                    return Finding(unchecked=f"{name} has {fault[1]}, but a close call decides its shape.")
            return Finding(Mismatch(name, *fault))
        pairs = zip(self._checks(name, golden, arithmetic), tensors_in(actual), strict=True)
        findings = [check.of(tensor) for check, (_, tensor) in pairs]
        return max(findings, key=lambda each: [*map(bool, each)], default=Finding())

    def _checks(self, name: str, golden: Any, arithmetic: Arithmetic) -> Iterator[Check]:
        may_overflow = self._golden.given or self._golden.source == "oracle"
        for index, (where, tensor) in enumerate(tensors_in(golden)):
            spread = partial(self._spread, name, index, arithmetic)
            yield Check(name, where, tensor, may_overflow, self._tolerance, arithmetic, self._outline, spread)

    def _is_coarse(self, actual: Any, golden: Any) -> bool:
        """Whether it is off only as outputs that were typed in, or came from elsewhere, may be. 0.1.0 allowed that."""
        if not (self._golden.given or self._golden.source == "suite") or is_explicit(self._tolerance):
            return False
        if form_fault(actual, golden) or not isinstance(golden, np.ndarray) or golden.dtype.name not in PRECISIONS:
            return False
        close = distance(actual, golden) <= unaided_bound(finite(golden), golden.dtype.name)
        return bool(close.all()) and not special_fault(actual, golden)

    def _oracle_agrees(self, name: str, outputs: Tensors, arithmetic: Arithmetic, halved: Collection[str]) -> bool:
        spread, got = self._spread(name, 0, arithmetic, noisy=False), outputs[name]
        if isinstance(spread, str) or not self._has_oracle:
            return False
        if spread and isinstance(got, np.ndarray) and got.dtype == spread.exact.dtype:  # which spares a run
            exact = spread.exact
        elif isinstance(exact := self._once("exact", lambda: exact_outputs(self._ask, self._model))[name], Unknown):
            return False
        found = self._examine(name, got, _halve({name: exact}, halved)[name], arithmetic)
        return not found.mismatch and not found.unchecked

    def _at_an_edge(self, mismatch: Mismatch, actual: Any, golden: Any, arithmetic: Arithmetic) -> Finding | None:
        """As in Acos of a cosine that rounds to just over one. It stays wrong, but no runtime could promise better."""
        if mismatch.kind not in (Kind.NAN, Kind.INFINITY) or not isinstance(golden, np.ndarray):
            return None
        if not isinstance(self._spread(mismatch.output, 0, arithmetic, noisy=False), Spread):
            return None
        reply = self._once((arithmetic, "edges"), lambda: self._asked("edges", arithmetic))
        found, special = isinstance(reply, dict) and reply.get(mismatch.output), special_fault(actual, golden)
        if not (isinstance(found, list) and special):
            return None
        spread, bad = Spread(**found[0]), special[1]
        if spread.spoilt is None or spread.spoilt.shape != bad.shape or not spread.spoilt[bad].all():
            return None
        rest = self._examine(mismatch.output, np.where(bad, golden, actual), golden, arithmetic).mismatch
        if rest and rest.cause == Cause.RUNTIME:
            return None
        text = f"{mismatch.text}. The model's precision is the cause, not the runtime: {spread.overflow}"
        return Finding(replace(mismatch, text=text, cause=Cause.ROUNDING, node=spread.node))

    def _overflow_warnings(self, wanted: Tensors, arithmetic: Arithmetic) -> list[str]:
        names = [name for name in wanted if name not in self._passed_over]
        checks = (check for name in names for check in self._checks(name, wanted[name], arithmetic.of_output(name)))
        return list(dict.fromkeys(filter(None, (check.overflow_warning() for check in checks))))

    def _spread(self, name: str, index: int, arithmetic: Arithmetic, *, noisy: bool) -> Spread | str | None:
        """None if the oracle cannot evaluate that tensor, and the reason if it ran out of time or memory."""
        if not self._has_oracle:
            return None
        if not (arithmetic.precision or "float16" in self._outline.halves.values()):
            arithmetic = replace(arithmetic, sums_in_float16=False)  # so that targets share the answer
        if not self._outline.weight_only:
            arithmetic = replace(arithmetic, weight_only_in_int8=False)
        with self._lock:
            noisy = noisy or (self._tolerance.steps is None and (arithmetic, True) in self._answers)
            reply = self._once((arithmetic, noisy), lambda: self._asked("spread", arithmetic, noisy=noisy))
        found = reply if isinstance(reply, str) else reply.get(name)
        if not isinstance(found, list):
            return found if isinstance(found, str) else None
        if index >= len(found) or not found[index]:
            return None
        spread = Spread(**found[index])
        # A baseline's answer may be another model's. If this one computes something else, its steps are no excuse.
        if self._golden.of_baseline and {"QUANTISED", "NARROWED"}.intersection(spread.marks):
            theirs = [tensor for _, tensor in tensors_in(self._golden.outputs[name])][index]
            return spread if same_goldens({name: theirs}, {name: spread.exact}, Tolerance()) else None
        return spread

    def _asked(self, question: str, arithmetic: Arithmetic, **more: bool) -> Any:
        try:
            return self._ask(question, **more, **asdict(arithmetic))
        except OracleGaveUp as error:
            return str(error)

    def _once(self, key: object, compute: Callable[[], T]) -> T:
        with self._lock:
            if key not in self._answers:
                self._answers[key] = compute()
            answer: T = self._answers[key]
            return answer

    @property
    def _has_oracle(self) -> bool:
        model_format = find_format(self._model.format)
        return model_format.oracle_reads or bool(model_format.own_oracle)

    @cached_property
    def _outline(self) -> Outline:
        return outline(self._model)


def same_goldens(stored: Tensors, fresh: Tensors, tolerance: Tolerance) -> bool:
    """Whether only the last bits differ, as they do between processors. The case's own tolerance may be the tighter."""
    if stored.keys() != fresh.keys() or any(form_fault(stored[name], fresh[name]) for name in fresh):
        return False
    with np.errstate(all="ignore"):
        return not any(
            Check(name, where, new, False, each, Arithmetic(), Outline(), lambda noisy: None).of(old).mismatch
            for name in fresh
            for (_, old), (where, new) in zip(tensors_in(stored[name]), tensors_in(fresh[name]), strict=True)
            for each in (Tolerance(), tolerance)
        )


def _blaming_the_data(mismatch: Mismatch) -> Finding:
    return Finding(replace(mismatch, text=f"{mismatch.text}. {_DATA_AT_FAULT}", cause=Cause.DATA, node=None))


def _too_large_to_halve(name: str, golden: Any, tolerance: Tolerance) -> Finding | None:
    """The halved golden has an infinity there too, so the two agree."""
    bad = np.asarray(np.isfinite(golden) & np.isinf(golden.astype("float16")))
    if is_explicit(tolerance) or not bad.any():
        return None
    text = f"{overflowed(bad)}. The model's precision is the cause, not the runtime: the output is converted to float16"
    return Finding(Mismatch(name, Kind.INFINITY, text, Cause.OVERFLOW, name))


def _halve(tensors: Tensors, halved: Collection[str]) -> Tensors:
    return {name: each.astype("float16") if name in halved else each for name, each in tensors.items()}
