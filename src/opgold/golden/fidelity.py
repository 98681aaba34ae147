"""How close outputs are to the right ones, in the figures of model compression, and the limits on those figures."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from opgold.golden.compare import Array, finite, tensors_in
from opgold.golden.tolerance import RUINED_DB
from opgold.suite.case import Tolerance
from opgold.suite.inputs import is_float
from opgold.suite.mismatch import Kind, Mismatch
from opgold.worker.job import Tensors

EXACT_DB = 200.0  # JSON has no infinity. This stands for no error at all, and its negative for a lost value.
# Below these, an output that has no limit of its own is plainly broken.
_FLOORS = {"sqnr_db": float(RUINED_DB), "top5": 0.5, "top1": 0.5}
WORDS = {"sqnr_db": "SQNR", "top1": "top-1 agreement", "top5": "top-5 agreement"}
_NOT_SCORES = re.compile("hidden|embed|feature|box|audio|wave|present", re.IGNORECASE)
_SCORES = re.compile("logit|prob", re.IGNORECASE)


def decibels(signal: float, noise: float) -> float:
    if noise == 0:
        return EXACT_DB
    ratio = signal / noise
    return max(-EXACT_DB, min(EXACT_DB, 10 * math.log10(ratio))) if ratio > 0 else -EXACT_DB


def in_words(figure: str, value: float) -> str:
    if figure != "sqnr_db":
        return f"{value:.3g}"
    return "exact" if value >= EXACT_DB else "lost" if value <= -EXACT_DB else f"{value:.1f} dB"


@dataclass
class Energy:
    """Sums of squares, over any number of samples."""

    signal: float = 0.0
    noise: float = 0.0  # infinite once a NaN or an infinity is out of place

    @classmethod
    def of(cls, got: Array, want: Array) -> "Energy":
        with np.errstate(all="ignore"):
            right = np.asarray(want, np.float64).ravel()
            error = np.asarray(got, np.float64).ravel() - right
            if math.isfinite(noise := float(error @ error)):
                return cls(float(right @ right), noise)
            right, error = finite(right), finite(error)
            return cls(float(right @ right), math.inf if _out_of_place(got, want) else float(error @ error))

    def __add__(self, other: "Energy") -> "Energy":
        return Energy(self.signal + other.signal, self.noise + other.noise)

    @property
    def db(self) -> float:
        return decibels(self.signal, self.noise)


@dataclass
class _Output:
    """One output's figures so far. Its size does not depend on the number of samples."""

    energy: Energy | None = None  # None for classes, indices and text, which agree or do not
    own_energy: float = 0.0
    product: float = 0.0
    max_error: float = 0.0
    agreed: dict[str, tuple[int, int]] = field(default_factory=dict)  # how many of how many, for top1 and top5
    worst: tuple[float, str] | None = None
    fault: tuple[Kind, str] | None = None  # which no limit excuses

    def add(self, sample: str, name: str, actual: Any, golden: Any) -> None:
        got, want = ([tensor for _, tensor in tensors_in(each)] for each in (actual, golden))
        if fault := _form_fault(got, want):
            self.fault = self.fault or fault
            return
        own = Energy()
        for ours, right in zip(got, want, strict=True):
            if _is_measure(right):
                own += self._add_numbers(sample, name, ours, right)
            else:
                self._count("top1", ours == right)
                own += Energy(right.size, int(np.sum(ours != right)))
        if self.worst is None or own.db < self.worst[0]:
            self.worst = own.db, sample

    def _add_numbers(self, sample: str, name: str, got: Array, want: Array) -> Energy:
        energy = Energy.of(got, want)
        self.energy = (self.energy or Energy()) + energy
        if math.isinf(energy.noise) and (kind := _out_of_place(got, want)):
            what = "NaN" if kind == Kind.NAN else "an infinity"
            self.fault = self.fault or (kind, f"{what} is out of place" + (f" in {sample}" if sample else ""))
        ours, right = finite(got).ravel(), finite(want).ravel()
        self.own_energy += float(ours @ ours)
        self.product += float(ours @ right)
        self.max_error = max(self.max_error, float(np.abs(ours - right).max(initial=0)))
        if (axis := _class_axis(name, want.shape)) is not None:
            self._add_scores(*(np.moveaxis(np.asarray(each, np.float64), axis, -1) for each in (got, want)))
        return energy

    def _add_scores(self, got: Array, want: Array) -> None:
        """A tie goes to the first class, as in argmax, so scores that are all equal do not agree with everything."""
        best = want.argmax(-1)[..., None]
        score = np.take_along_axis(got, best, -1)
        ahead = np.sum((got > score) | ((got == score) & (np.arange(got.shape[-1]) < best)), -1)
        sound = ~np.isnan(got).any(-1) | np.isnan(want).any(-1)
        chosen = np.take_along_axis(want, got.argmax(-1)[..., None], -1)[..., 0]
        first = (ahead == 0) | (chosen == want.max(-1))
        self._count("top1", first & sound)
        if got.shape[-1] > 5:
            self._count("top5", (first | (ahead < 5)) & sound)

    def _count(self, figure: str, agrees: Array) -> None:
        if np.size(agrees):
            before, of = self.agreed.get(figure, (0, 0))
            self.agreed[figure] = before + int(np.sum(agrees)), of + np.size(agrees)

    def figures(self) -> dict[str, Any]:
        found: dict[str, Any] = {"sqnr_db": None, "cosine": None}
        if energy := self.energy:
            lengths = math.sqrt(energy.signal) * math.sqrt(self.own_energy)
            cosine = self.product / lengths if lengths and math.isfinite(energy.noise) else float(not energy.noise)
            found = {"sqnr_db": energy.db, "cosine": max(-1.0, min(1.0, cosine)), "max_error": self.max_error}
        found |= {figure: agreed / of for figure, (agreed, of) in self.agreed.items()}
        if self.worst and self.worst[1]:
            found |= {"worst_sample": self.worst[1], "worst_sqnr_db": self.worst[0] if energy else None}
        return found


class Fidelity:
    """Takes one sample at a time, and holds all of them together to a tolerance's `min_sqnr` and `min_top1`."""

    def __init__(self, tolerance: Tolerance) -> None:
        self._stated = {"sqnr_db": tolerance.min_sqnr, "top1": tolerance.min_top1}
        self._outputs: dict[str, _Output] = {}
        self._samples = 0

    def add(self, outputs: Tensors, golden: Tensors, sample: str = "") -> None:
        self._samples += 1
        for name, want in golden.items():
            output = self._outputs.setdefault(name, _Output())
            if name in outputs:
                output.add(sample, name, outputs[name], want)
            else:
                output.fault = Kind.NAME, "the output is missing"

    @property
    def worst(self) -> tuple[float, str] | None:
        """The sample on which some output has the least SQNR, with that SQNR."""
        return min((each.worst for each in self._outputs.values() if each.worst), default=None)

    def mismatches(self) -> tuple[Mismatch, ...]:
        return tuple(Mismatch(name, *fault) for name in self._outputs if (fault := self._fault(name)))

    def idle_limits(self) -> list[str]:
        """A sentence for each stated limit that held no output, and so must not pass for one that was met."""
        held = {figure for name in self._outputs for figure in self._limits(name)}
        cures = {"sqnr_db": "holds floats. Limit top-1 agreement", "top1": "holds classes or their scores. Limit SQNR"}
        return [
            f"The limit on {WORDS[figure]} applies to nothing: no output {cures[figure]} instead."
            for figure, limit in self._stated.items()
            if limit is not None and figure not in held and not self.mismatches()
        ]

    def record(self) -> dict[str, Any]:
        outputs = {name: {**each.figures(), "limits": self._limits(name)} for name, each in self._outputs.items()}
        return {"samples": self._samples, "outputs": outputs}

    def summary(self) -> str:
        """Each figure that has a limit, beside that limit."""
        return "; ".join(
            f"{name}: {WORDS[figure]} {in_words(figure, value)}, limit {limit:g}"
            for name in self._outputs
            for figure, value, limit in self._held(name)
        )

    def _limits(self, name: str) -> dict[str, float]:
        has = {figure for figure, value in self._outputs[name].figures().items() if value is not None}
        if stated := {figure: limit for figure, limit in self._stated.items() if limit is not None and figure in has}:
            return stated
        # Near ties flip the best class of a sound model, so scores are held to their top five.
        plain = ("sqnr_db", "top5") if "sqnr_db" in has else ("top1",)
        return {figure: _FLOORS[figure] for figure in plain if figure in has}

    def _held(self, name: str) -> Iterator[tuple[str, float, float]]:
        figures = self._outputs[name].figures()
        return ((figure, figures[figure], limit) for figure, limit in self._limits(name).items())

    def _fault(self, name: str) -> tuple[Kind, str] | None:
        missed = [
            f"{WORDS[figure]} is {in_words(figure, value)}, below the limit of {limit:g}"
            for figure, value, limit in self._held(name)
            if value < limit
        ]
        return self._outputs[name].fault or ((Kind.VALUES, ", and ".join(missed)) if missed else None)


def _is_measure(tensor: Array) -> bool:
    """Whether being close counts. Bytes are quantised values or pixels, and wider integers are indices."""
    return is_float(tensor.dtype) or tensor.dtype.name in ("int8", "uint8", "int16", "uint16")


def _form_fault(got: list[Array], want: list[Array]) -> tuple[Kind, str] | None:
    """A float may be of any width."""
    if len(got) != len(want):
        return Kind.SHAPE, f"{len(got)} tensors, want {len(want)}"
    for ours, right in zip(got, want, strict=True):
        if len({(is_float(each.dtype), each.dtype.kind == "O") for each in (ours, right)}) > 1:
            return Kind.DTYPE, f"dtype {ours.dtype}, want {right.dtype}"
        if ours.shape != right.shape:
            return Kind.SHAPE, f"shape {ours.shape}, want {right.shape}"
    return None


def _out_of_place(got: Array, want: Array) -> Kind | None:
    ours, right = np.asarray(got, np.float64), np.asarray(want, np.float64)
    if (np.isnan(ours) != np.isnan(right)).any():
        return Kind.NAN
    return Kind.INFINITY if ((np.isinf(ours) | np.isinf(right)) & (ours != right)).any() else None


def _class_axis(name: str, shape: tuple[int, ...]) -> int | None:
    """The axis along which an output holds scores, if it may hold any."""
    if 0 in shape or (_NOT_SCORES.search(name) and not _SCORES.search(name)):
        return None
    if len(shape) == 4:
        axis = 1 if shape[2:] == (1, 1) or (_SCORES.search(name) and shape[1:3] != (1, 1)) else 3
        return axis if shape[axis] > 1 and (axis == 1 or shape[1:3] == (1, 1)) else None
    return len(shape) - 1 if 0 < len(shape) < 4 and shape[-1] > 1 else None
