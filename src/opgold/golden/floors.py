"""What is plainly broken, though the stated limits, which hold one figure of all samples together, are met."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from opgold.golden.compare import Array, tensors_in
from opgold.golden.fidelity import WORDS, Energy, Fidelity, decibels, in_words
from opgold.golden.tolerance import RUINED_DB
from opgold.suite.case import Tolerance
from opgold.suite.inputs import is_float
from opgold.suite.mismatch import Kind, Mismatch
from opgold.worker.job import Tensors

_LOST_DB = 3.0  # a sample whose error has half the power of its answer. One that is all zeros has 0 dB.
_CHANCE = 8  # fewer values than this may be lost, or all alike, by chance
_FEW_SAMPLES = 4  # of fewer, near ties may flip most
_HALF = 0.5


@dataclass
class _Output:
    """Its size does not depend on the number of samples."""

    signal: float = 0.0
    size: int = 0
    lost: int = 0  # samples
    loudest: tuple[float, float, str] | None = None  # of those: its noise for each value, its SQNR and its name
    answers: set[Any] = field(default_factory=set)  # the shipped model's classes, until there are two
    differing: int = 0

    def add(self, sample: str, pairs: list[tuple[Array, Array]]) -> None:
        floats = [(got, want) for got, want in pairs if is_float(want.dtype)]
        energy, size = sum((Energy.of(*each) for each in floats), Energy()), sum(want.size for _, want in floats)
        self.signal, self.size = self.signal + energy.signal, self.size + size
        if energy.db < _LOST_DB:
            self.lost += 1
            own = energy.noise / size * (size >= _CHANCE), energy.db, sample
            self.loudest = max(self.loudest or own, own)
        for got, want in (each for each in pairs if not is_float(each[1].dtype)):
            self.differing += int(np.sum(got != want))
            if len(self.answers) < 2:
                self.answers.update(np.unique(got)[:2].tolist())

    @property
    def is_blank(self) -> bool:
        return not self.signal and not self.answers


class Floors(Fidelity):
    """A stated limit replaces only the floor of its own figure, so that stating one never lets a ruin through."""

    def __init__(self, tolerance: Tolerance) -> None:
        super().__init__(tolerance)
        self._tolerance = tolerance
        self._seen: dict[str, _Output] = {}

    def add(self, outputs: Tensors, golden: Tensors, sample: str = "") -> None:
        super().add(outputs, golden, sample)
        for name in (name for name in golden if name in outputs):
            got, want = ([tensor for _, tensor in tensors_in(each[name])] for each in (outputs, golden))
            if [*map(_form, got)] == [*map(_form, want)]:
                self._seen.setdefault(name, _Output()).add(sample, [*zip(got, want, strict=True)])

    def mismatches(self) -> tuple[Mismatch, ...]:
        found = {each.output: each for each in super().mismatches()}
        for name, figures in self.record()["outputs"].items():
            if name not in found and (ruin := next(self._ruins(name, figures), None)):
                found[name] = Mismatch(name, Kind.VALUES, ruin)
        return tuple(found.values())

    def record(self) -> dict[str, Any]:
        record = super().record()
        for figures in record["outputs"].values():
            figures["limits"] = self._floors(figures, record["samples"]) | figures["limits"]
        return record

    @property
    def is_blank(self) -> bool:
        """Whether there was nothing to get wrong."""
        return bool(self._seen) and all(each.is_blank for each in self._seen.values()) and not self.mismatches()

    def warnings(self) -> Iterator[str]:
        failed = {each.output for each in self.mismatches()}
        for name, seen in self._seen.items():
            if name not in failed and seen.is_blank:
                yield f"Warning: the original's {name} is always empty, zero or not finite, so it shows little."
            elif name not in failed and seen.loudest:
                yield (
                    f"Warning: {name} is below {_LOST_DB:g} dB on {seen.lost} of the samples, such as "
                    f"{seen.loudest[2]}. The figures of all samples together hide that."
                )

    def _floors(self, figures: Mapping[str, Any], samples: int) -> dict[str, float]:
        floors = {"sqnr_db": float(RUINED_DB)} if figures["sqnr_db"] is not None else {}
        if self._tolerance.min_top1 is None and "top5" in figures:
            floors["top5"] = _HALF
        elif "top1" in figures and samples >= _FEW_SAMPLES:  # five classes or fewer are all among the top five
            floors["top1"] = _HALF
        return floors

    def _ruins(self, name: str, figures: Mapping[str, Any]) -> Iterator[str]:
        for figure, limit in figures["limits"].items():
            if figures[figure] < limit:
                flag = "--min-sqnr" if figure == "sqnr_db" else "--min-top1"
                value = in_words(figure, figures[figure])
                yield f"{WORDS[figure]} is {value}, below the floor of {limit:g}, which {flag} replaces"
        seen, stated = self._seen[name], self._tolerance
        if len(seen.answers) == 1 and seen.differing >= _CHANCE:
            yield f"it is {next(iter(seen.answers))!r} everywhere, unlike {seen.differing} of the original's values"
        # A limit on top-1 says how many samples may be lost. And a sound quantiser rounds a faint answer to zero.
        excused = (stated.min_top1 is not None and "top1" in figures) or figures["limits"].get("sqnr_db", 0) < _LOST_DB
        if seen.loudest and not excused and decibels(seen.signal / seen.size, seen.loudest[0]) < RUINED_DB:
            yield f"{seen.loudest[2]} is ruined, with an SQNR of {in_words('sqnr_db', seen.loudest[1])}"


def _form(tensor: Array) -> tuple[object, ...]:
    return tensor.shape, is_float(tensor.dtype), tensor.dtype.kind == "O"
