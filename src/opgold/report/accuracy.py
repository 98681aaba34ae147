"""The figures of `opgold accuracy`: as a table for notebooks, and as a plot of the error by layer."""

import math
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from opgold.engine.results import Result
from opgold.golden.fidelity import EXACT_DB
from opgold.report.baseline import Pairing
from opgold.report.records import Record

Frame = pd.DataFrame

_FIGURES = ["sqnr_db", "alone_sqnr_db", "cosine", "max_error", "top1", "top5"]
_MOST_BARS = 400  # of a deeper model, each bar stands for the worst of several neighbours
_CEILING_DB = 80  # the plot's floor for error: float16 itself rounds at about 70


def accuracy_frame(result: Result) -> Frame:
    assert result.accuracy
    record = result.accuracy
    rows = [{"kind": "output", "name": name, **figures} for name, figures in record["outputs"].items()]
    rows += [{"kind": "layer", **layer} for layer in record["layers"]]
    frame = pd.DataFrame(rows, columns=["kind", "name", "operator", *_FIGURES, "worst_sample"])
    frame = frame.astype(dict.fromkeys(_FIGURES, float))
    frame["culprit"] = (frame["kind"] == "layer") & (frame["name"] == record["culprit"])
    frame.attrs = {
        "ok": result.ran and result.verdict.green,
        "outcome": str(result.outcome),
        "message": result.message,
        "notes": result.notes,
        "placement": result.placement,
        **{name: record.get(name) for name in ("culprit", "cause", "why", "cure")},
    }
    return frame


class Bar(NamedTuple):
    name: str
    operator: str
    so_far: float
    alone: float | None


@dataclass(frozen=True)
class Accuracy:
    record: Record
    position: int  # in the table
    outputs: dict[str, dict[str, float | None]]
    bars: list[Bar]
    layers: int
    words: dict[str, str]  # the original, and the culprit with its cause, reason and cure
    generated: bool

    @property
    def ticks(self) -> range:
        """In dB, from the most error to the least."""
        values = [value for bar in self.bars for value in bar[2:] if isinstance(value, float) and abs(value) < EXACT_DB]
        low, high = max(min([0, *values]), -20), min(max([20, *values]) + 1, _CEILING_DB)
        return range(20 * math.floor(low / 20), 20 * math.ceil(high / 20) + 1, 20)

    @property
    def culprit(self) -> int | None:
        return next((at for at, bar in enumerate(self.bars) if bar.name == self.words["culprit"]), None)

    def depths(self, values: list[float]) -> list[float]:
        """How far down the plot each lies, in hundredths. More error is higher up."""
        top, bottom = self.ticks[0], self.ticks[-1]
        return [round(100 * min(1.0, max(0.0, (value - top) / (bottom - top))), 2) for value in values]


def find_accuracy(pairing: Pairing) -> list[Accuracy]:
    """Those that failed first. A damaged record is left out of this section alone."""
    found = []
    for position in pairing.newest.index.tolist():
        if (record := pairing.table.records[position]).has_accuracy:
            with suppress(ValueError, TypeError, LookupError, AttributeError, ArithmeticError):
                found.append(_read(record, position, record.result().accuracy or {}))
    return sorted(found, key=lambda each: (each.record.outcome == "ok", not each.bars, each.record.case))


def _read(record: Record, position: int, fields: dict[str, Any]) -> Accuracy:
    def number(value: Any) -> float | None:
        return None if value is None else float(value)

    outputs = {name: {key: number(each.get(key)) for key in _FIGURES} for name, each in fields["outputs"].items()}
    bars = [
        Bar(str(each["name"]), str(each["operator"]), float(each["sqnr_db"]), number(each["alone_sqnr_db"]))
        for each in fields.get("layers", ())
    ]
    size = math.ceil(len(bars) / _MOST_BARS) or 1
    worst = [
        min(bars[at : at + size], key=lambda bar: bar.so_far if bar.alone is None else bar.alone)
        for at in range(0, len(bars), size)
    ]
    words = {name: str(fields.get(name) or "") for name in ("original", "culprit", "cause", "why", "cure")}
    return Accuracy(record, position, outputs, worst, len(bars), words, bool(fields.get("generated")))
