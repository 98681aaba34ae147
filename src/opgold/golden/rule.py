"""The tolerance rule for one tensor: the plain bound first, and the oracle only where that is not enough."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from opgold.golden.allowance import Allowance, Spread
from opgold.golden.arithmetic import Outline
from opgold.golden.compare import Array, describe, distance, finite, overflowed, special_fault
from opgold.golden.tolerance import (
    PRECISIONS,
    RUINED_DB,
    Arithmetic,
    eight_bit_bound,
    eight_bit_decibels,
    explicit_bound,
    is_explicit,
    loses_a_slice,
    loses_values,
    plain_bound,
    says_nothing,
    signal_to_noise,
    step_says_nothing,
    swamps_values,
    unaided_bound,
)
from opgold.suite.case import Tolerance
from opgold.suite.inputs import is_float
from opgold.suite.mismatch import Cause, Kind, Mismatch

_ROUNDED_STEP = 1.001  # a dequantised step is itself rounded
_IN_EIGHT_BITS = "products that may run in as few as 8 bits explain"


class Finding(NamedTuple):
    mismatch: Mismatch | None = None
    unchecked: str | None = None
    note: str | None = None


@dataclass(frozen=True)
class Check:
    name: str
    where: str  # in a sequence
    golden: Array
    may_overflow: bool  # nobody chose the golden's values, so an overflow in them is not what was asked for
    tolerance: Tolerance
    arithmetic: Arithmetic
    outline: Outline
    ask_spread: Callable[..., Spread | str | None]  # a string says which limit stopped the oracle

    def of(self, actual: Array) -> Finding:
        """`actual` has the golden's dtype and shape."""
        golden = self.golden
        if golden.dtype.kind in "OUS":
            bad = np.asarray(actual != golden)
            return self._wrong(Kind.VALUES, bad, describe(actual, golden, bad)) if bad.any() else Finding()
        if special := special_fault(actual, golden):
            return self._wrong(*special, describe(actual, golden, special[1], what="differ in being NaN or infinite"))
        error = distance(actual, golden)
        beyond = error > self._plain
        found = self._beyond_plain(actual, error, int(beyond.sum())) if beyond.any() else self._underflowed(error)
        return found if found.mismatch else self._overflowed_alike(actual) or found

    def overflow_warning(self) -> str | None:
        """For a result that is right."""
        if not (spread := self._foreseen_overflow()):
            return None
        if np.isinf(self.golden[spread.spoilt].astype(np.float64)).all():
            return f"{self.name} holds infinities that come from an overflow: {spread.overflow}."
        return f"It is right here, but will overflow on a device that computes no wider: {spread.overflow}."

    @cached_property
    def widest(self) -> Allowance:
        if self._is_set:
            return self._stepped
        spread = self._spread(noisy=True)
        if isinstance(spread, Spread):
            return spread.allowance(self.golden, self._precision, self._stepped.bound, self._reason(spread))
        if self._in_eight_bits:
            return Allowance(eight_bit_bound(finite(self.golden)) + self._stepped.bound, _IN_EIGHT_BITS)
        precision = self.arithmetic.precision or self.outline.halves.get(self.name) or self._precision
        reason = f"{precision} rounding may explain, going by the size of its neighbours for want of an oracle"
        unaided = unaided_bound(finite(self.golden), self._coarsest, self.outline.layers.products)
        return Allowance(unaided + self._steps, reason) if is_float(self.golden.dtype) else self._stepped

    def _beyond_plain(self, actual: Array, error: Array, count: int) -> Finding:
        golden, what = self.golden, f"{self.name}: {self.where}{count} of {error.size}"
        if not self._stepped.refuses(actual, golden).any():
            moved, whole = error > self._plain, not is_float(golden.dtype)
            if not self._is_set and step_says_nothing(finite(golden), self._steps, moved, whole_numbers=whole):
                return Finding(unchecked=f"{what} are off by a step, where no value is more than two steps from zero.")
            stepped = f"{what} pass only by the steps that quantised results are allowed. --steps 0 forbids that."
            return Finding(note=stepped if np.any(self._steps) else None)
        allowance, spread = self.widest, None if self._is_set else self._spread(noisy=True)
        off = f"{what} are off by up to {error.max():.3g}"
        if self._in_eight_bits and not self._is_set:
            ratio = signal_to_noise(finite(golden), error)
            if ratio >= eight_bit_decibels(self.outline.layers.products) and (error <= allowance.bound).all():
                return Finding(note=f"{off}, which {allowance.reason}: the signal is {ratio:.1f} dB above the noise.")
            spread = "only the original can tell how much 8 bits lose: run `opgold compare ORIGINAL.onnx SHIPPED`"
        if spread is None and self.arithmetic.quantised and not self._is_set:
            spread = "the oracle cannot tell what quantising does to this model"
        if isinstance(spread, str) and not loses_values(finite(golden), error):
            return Finding(unchecked=f"{off}. Rounding may explain that, but {spread}.")
        if (bad := allowance.refuses(actual, golden)).any():
            once = "" if allowance.rankings is None else ", and no index twice"
            return self._wrong(Kind.VALUES, bad, describe(actual, golden, bad, allowance.bound) + once)
        if self.arithmetic.quantised and is_float(golden.dtype) and not self._is_set:
            return self._quantised(error, f"{off}, which {allowance.reason}")
        if isinstance(spread, Spread):
            vacuous = spread.is_vacuous(actual, golden, allowance, self._stepped.bound if np.any(self._steps) else 0)
        else:
            vacuous = bool(spread) or self._swamps(np.where(error > self._steps, error, 0.0))
        if vacuous:
            return Finding(unchecked=f"{off}, which {allowance.reason}. But so it would nearly any answer.")
        return Finding(note=f"{off}, which {allowance.reason}.")

    def _quantised(self, error: Array, explained: str) -> Finding:
        """The quantiser is sound. But its allowance is wide, so what counts is how much of the signal is left."""
        want = finite(self.golden)
        ratio = signal_to_noise(want, error)
        left = f"the signal is {ratio:.1f} dB above the noise"
        if ratio < RUINED_DB:
            text = f"{self.where}{left}. A sound quantiser may lose as much, with {self.arithmetic.bits} bits"
            return Finding(Mismatch(self.name, Kind.VALUES, text, Cause.QUANTISATION))
        if loses_a_slice(want, error):
            return Finding(unchecked=f"{explained}: {left}. But much of one row or channel is lost in it.")
        return Finding(note=f"{explained}: {left}.")

    def _underflowed(self, error: Array) -> Finding:
        """The plain bound says nothing where every value is too small for the type that the model is lowered to."""
        lowered = self._precision not in ("", self.golden.dtype.name) and not self._is_set
        if not (lowered and error.any() and (want := finite(self.golden)).any()):
            return Finding()
        if not says_nothing(want, self._plain, whole_numbers=False):
            return Finding()
        if isinstance(spread := self._spread(noisy=False), Spread) and "SQUASHED" in spread.marks:
            return Finding()
        return Finding(unchecked=f"{self.name}: {self.where}every value is too small for {self._precision} to hold.")

    def _swamps(self, error: Array) -> bool:
        return self._coarsest in PRECISIONS and swamps_values(finite(self.golden), error, self._coarsest)

    def _wrong(self, kind: Kind, bad: Array, text: str) -> Finding:
        spread = self._spread(noisy=False) if is_float(self.golden.dtype) or not self._is_set else None
        if isinstance(spread, Spread) and spread.spoilt is not None and spread.spoilt[bad].all():
            text += f". The model's precision is the cause, not the runtime: {spread.overflow}"
            return Finding(Mismatch(self.name, kind, self.where + text, Cause.OVERFLOW, spread.node))
        return Finding(Mismatch(self.name, kind, self.where + text))

    def _overflowed_alike(self, actual: Array) -> Finding | None:
        """The golden may hold the overflow too: its type cannot hold the answer, or it was stored from such a run."""
        if not self.may_overflow or not (spread := self._foreseen_overflow()):
            return None
        exact = spread.exact.astype(actual.dtype)
        special = special_fault(actual, exact)
        kind, bad = special or (Kind.VALUES, distance(actual, exact) > np.abs(finite(exact)) / 2)
        if (bad := np.where(spread.spoilt, bad, False)).any():
            return self._wrong(kind, bad, f"as in the stored outputs, {describe(actual, exact, bad)}")
        bad = spread.spoilt & np.isinf(actual.astype(np.float64))
        return self._wrong(Kind.INFINITY, bad, overflowed(bad)) if bad.any() else None

    def _foreseen_overflow(self) -> Spread | None:
        """It costs a run of the oracle, so it is looked for only in float16, or where the golden shows signs of one."""
        in_half = "float16" in (self.arithmetic.precision, self.outline.halves.get(self.name))
        signs = is_float(self.golden.dtype) and not np.isfinite(self.golden).all()
        spread = self._spread(noisy=False) if (in_half or signs) and not is_explicit(self.tolerance) else None
        return spread if isinstance(spread, Spread) and spread.spoilt is not None else None

    def _spread(self, *, noisy: bool) -> Spread | str | None:
        spread = self.ask_spread(noisy=noisy)
        return None if isinstance(spread, Spread) and spread.exact.shape != self.golden.shape else spread

    def _reason(self, spread: Spread) -> str:
        if "NARROWED" in spread.marks:
            return _IN_EIGHT_BITS
        if "QUANTISED" in spread.marks:
            return "quantisation steps inside the model explain"
        if "CLOSE_CALL" in spread.marks:
            return "close calls inside the model explain"
        precision = self.arithmetic.precision or self.outline.halves.get(self.name)
        if precision == "float16" and self.arithmetic.sums_in_float16:
            return "rounding explains on a target that sums in float16"
        return f"{precision or ''} rounding inside the model explains".lstrip()

    @property
    def _precision(self) -> str:
        maker = self.outline.makers.get(self.name) if self.arithmetic.spared else None
        return self.arithmetic.type_of(self.golden.dtype, maker) if is_float(self.golden.dtype) else ""

    @property
    def _is_set(self) -> bool:
        """Whether the user has set this tensor's bound, so that the oracle adds nothing."""
        return is_explicit(self.tolerance) or (self.tolerance.steps is not None and self.name in self.outline.steps)

    @property
    def _in_eight_bits(self) -> bool:
        return self.name in self.outline.layers.in_eight_bits and is_float(self.golden.dtype)

    @property
    def _coarsest(self) -> str:
        narrower = self.arithmetic.precision or self.outline.halves.get(self.name)
        return narrower if narrower and self._precision and self.golden.itemsize > 2 else self._precision

    @cached_property
    def _plain(self) -> Any:
        if is_explicit(self.tolerance) and is_float(self.golden.dtype):
            return explicit_bound(finite(self.golden), self.tolerance)
        return plain_bound(finite(self.golden), self._precision)

    @cached_property
    def _steps(self) -> Any:
        """The case's `steps`, or one, for a quantised result of arithmetic. Nothing for any other output."""
        count, step = self.tolerance.steps, self.outline.steps.get(self.name, 0.0)
        if step is None:  # its elements have different scales
            spread = self._spread(noisy=False) if self._is_set and count != 0 else None
            step = np.abs(spread.ranges[0] - finite(spread.exact)).max(0) if isinstance(spread, Spread) else 0.0
        return step * (1 if count is None else count) * (_ROUNDED_STEP if is_float(self.golden.dtype) else 1)

    @cached_property
    def _stepped(self) -> Allowance:
        reason = "the tolerance that was set allows" if self._is_set else "one step explains"
        return Allowance(np.asarray(self._plain + self._steps), reason)
