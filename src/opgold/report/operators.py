"""Coverage by operator: the luci table, and the conformance cases summed up."""

from dataclasses import dataclass, replace

from opgold.report.baseline import Pairing
from opgold.report.records import Record
from opgold.report.table import TARGET
from opgold.summary.coverage_table import Coverage, coverage


@dataclass(frozen=True)
class Count:
    right: int
    failing: int
    not_run: int


@dataclass(frozen=True)
class Column:
    runtime: str
    version: str
    place: str
    emulated: bool
    total: Count


@dataclass(frozen=True)
class Conformance:
    columns: list[Column]
    gaps: dict[str, list[Count | None]]  # by operator, a count for each column
    whole: dict[str, list[Count | None]]  # the operators whose every case ran and was right

    def failing_in(self, column: int) -> list[str]:
        return [name for name, counts in self.gaps.items() if (count := counts[column]) and count.failing]


def luci_coverage(pairing: Pairing) -> tuple[Coverage, dict[str, Record]]:
    """The table, and a record of each of its targets."""
    rows = pairing.newest[pairing.newest["coverage"] != ""]
    # Cases that would put the same mark in the same cell need not all be parsed.
    rows = rows.drop_duplicates([*TARGET, "version", "coverage", "outcome", "verdict", "division"])
    one_host = rows["place"][~rows["remote"]].nunique() == 1
    records = pairing.table.pick(rows)
    results = [
        replace(record.result(), device="host" if one_host and record.place.startswith("host") else record.place)
        for record in records
    ]
    return coverage(results), {result.target: record for result, record in zip(results, records, strict=True)}


def conformance(pairing: Pairing) -> Conformance:
    """A case counts towards every operator in its model."""
    rows = pairing.newest[pairing.newest["operators"].notna()]
    right, not_run = rows["verdict"].isin(["pass", "fixed"]), rows["verdict"].isin(["skipped", "error"])
    rows = rows.assign(right=right, failing=~right & ~not_run, not_run=not_run)
    keys, counts = [*TARGET, "version"], ["right", "failing", "not_run"]
    totals = rows.groupby(keys)[[*counts, "emulated"]].sum().reset_index().to_numpy().tolist()
    columns = [
        Column(runtime, version, place, bool(emulated), Count(*total))
        for runtime, place, version, *total, emulated in totals
    ]
    order = {(each.runtime, each.place, each.version): index for index, each in enumerate(columns)}
    by_operator = rows[[*keys, *counts, "operators"]].explode("operators").groupby(["operators", *keys])[counts].sum()
    table: dict[str, list[Count | None]] = {}
    for operator, runtime, place, version, *total in by_operator.reset_index().to_numpy().tolist():
        table.setdefault(operator, [None] * len(columns))[order[runtime, place, version]] = Count(*total)
    gaps = {name: row for name, row in table.items() if any(each and (each.failing or each.not_run) for each in row)}
    gaps = dict(sorted(gaps.items(), key=lambda item: -sum(each.failing for each in item[1] if each)))
    return Conformance(columns, gaps, {name: row for name, row in table.items() if name not in gaps})
