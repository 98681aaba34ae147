"""Timing against budget: each current measurement, with its interval and its trend over runs."""

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from opgold.engine.timing import cost_of
from opgold.report.baseline import Pairing
from opgold.report.records import Record
from opgold.suite.budgets import Cost

_ORDER = ("slow", "inconclusive", "within", "measured", "not timed")
_TREND_RUNS = 24
_MARGIN = 0.06  # of a chart, at each end


@dataclass(frozen=True)
class Timing:
    record: Record
    position: int  # in the table
    entry: dict[str, Any]  # as `Measurement.record` writes it
    trend: list[dict[str, Any]]  # the same measurement on the same hardware, oldest first, ending with this one

    @property
    def cost(self) -> Cost:
        return cost_of(self.entry)

    def scale(self, ratio: float) -> float:
        """Where a ratio lies, from 0 to 1, on a logarithmic axis that holds the trend and the budget."""
        ends = [self.entry["low"], self.entry["high"], self.entry["limit"] or 1.0]
        ends += [each["ratio"] for each in self.trend]
        low, high = _log(min(ends) / 1.02), _log(max(ends) * 1.02)
        share = (_log(ratio) - low) / ((high - low) or 1.0)
        return min(1.0, max(0.0, _MARGIN + (1 - 2 * _MARGIN) * share))


def find_timings(pairing: Pairing) -> list[Timing]:
    """The worst first."""
    table, timings = pairing.table, []
    newest = {id(table.records[at]): at for at in pairing.newest.index.tolist() if table.records[at].timing}
    trends: dict[object, dict[object, dict[str, Any]]] = defaultdict(dict)
    for record in table.pick(
        table.frame[["began", "release"]].sort_values(["began", "release"], kind="stable", na_position="first")
    ):
        for entry in record.timing:
            measured = entry.get("of"), entry.get("against")
            trend = trends[record.case, record.runtime, record.place, record.hardware, measured]
            trend[record.run, record.version] = entry
            if id(record) in newest:
                recent = [*trend.values()][-_TREND_RUNS:] if "ratio" in entry else []
                timings.append(Timing(record, newest[id(record)], entry, recent))
    rank = {word: index for index, word in enumerate(_ORDER)}
    return sorted(timings, key=lambda each: (rank.get(each.entry["conclusion"], 0), each.record.case))


def _log(ratio: float) -> float:
    return math.log(max(ratio, 1e-30))
