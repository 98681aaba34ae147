"""Decides which records are current, and which earlier record each is held against."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from opgold.report.records import Record
from opgold.report.runs import Run
from opgold.report.table import CELL, IN_COLUMN_ORDER, SERIES, TARGET, Table, newest_release


@dataclass(frozen=True)
class Pairing:
    table: Table
    current: pd.DataFrame
    against: dict[int, int]  # positions in the table: each current record's baseline, where it has one
    missing: pd.DataFrame  # of the baseline, with no current record
    incomplete: Sequence[Run] = ()  # the runs, among the current, that did not finish well
    placements: Sequence[Record] = ()  # from `opgold place`: no runs, so neither current nor anyone's baseline

    @cached_property
    def newest(self) -> pd.DataFrame:
        return newest_release(self.current)

    @cached_property
    def standing(self) -> pd.DataFrame:
        """The last word on each case, target and release, from every run that was read, in the order of columns."""
        rows = pd.concat([rows[["series", *IN_COLUMN_ORDER]] for rows in (self.table.frame, self.current)])
        return rows.drop_duplicates(CELL, keep="last").sort_values(IN_COLUMN_ORDER)


def against_given(results: list[Record], baseline: list[Record]) -> Pairing:
    """Every release among the results is current, since none has to serve as the baseline."""
    table = Table([*results, *baseline])
    rows = _without_compared_baselines(table.frame)
    sides = rows[rows.index < len(results)], rows[rows.index >= len(results)]
    current, before = (side[_ages(side, [*TARGET, "version"]) == 0] for side in sides)
    return _pair(table, current, before, before)


def against_previous(results: list[Record], history: Sequence[Record], incomplete: Collection[str]) -> Pairing:
    """The newest run of each target is current. `history` holds runs that may only serve as its baseline."""
    targets = {(each.runtime, each.place) for each in results}
    table = Table([*results, *(each for each in history if (each.runtime, each.place) in targets)])
    rows = _without_compared_baselines(table.frame)
    named = rows.index < len(results)
    rows = rows[named | (rows["began"] < rows["began"][named].max())]
    ages = _ages(rows, TARGET, may_be_current=len(results), incomplete=incomplete)
    older = rows[ages > 0].assign(age=ages[ages > 0])
    # The run before may have been a selection, so a case that it left out is held against the last run that had it.
    before = older[older["age"] == older.groupby(SERIES)["age"].transform("min")]
    pairing = _pair(table, rows[ages == 0], before, before[before["age"] == 1])
    for position in pairing.current.index[pairing.current["side"] == "candidate"].tolist():
        if position and table.records[position - 1].side == "baseline":
            pairing.against[position] = position - 1
    return pairing


def _without_compared_baselines(rows: pd.DataFrame) -> pd.DataFrame:
    """`opgold compare` writes its own baseline just before each candidate, and that is all it is."""
    return rows[rows["side"] != "baseline"]


def _ages(
    rows: pd.DataFrame, target: list[str], may_be_current: int | None = None, incomplete: Collection[str] = ()
) -> "pd.Series[int]":
    """How many times each row's run has been superseded on its target.

    A run is superseded by a newer one that shares a case with it. Runs that share none are shards of one whole.
    An incomplete run is no baseline by itself, so the run before it has the same age.
    """
    runs: dict[object, dict[str, list[tuple[int, str]]]] = {}
    columns = (rows[name].tolist() for name in ("run", "case", *target))
    for position, run, case, *key in zip(rows.index.tolist(), *columns, strict=True):
        runs.setdefault(tuple(key), {}).setdefault(run, []).append((position, case))
    ages: dict[int, int] = {}
    for of_target in runs.values():
        deepest: dict[str, int] = {}
        for run, members in reversed(of_target.items()):
            age = 1 + max(deepest.get(case, -1) for _, case in members)
            if age == 0 and may_be_current is not None and min(members)[0] >= may_be_current:
                age = -1  # a run of other cases, which nobody asked about
            depth = age - 1 if age > 0 and run in incomplete else age
            for position, case in members:
                ages[position], deepest[case] = age, depth
    return pd.Series([ages[position] for position in rows.index.tolist()], index=rows.index, dtype="int64")


def _pair(table: Table, current: pd.DataFrame, before: pd.DataFrame, expected: pd.DataFrame) -> Pairing:
    """A record is held against the same release. Failing that, the newest is held against the baseline's newest."""
    current, before = (rows.drop_duplicates(CELL, keep="last") for rows in (current, before))
    against = _matches(newest_release(current), newest_release(before), SERIES) | _matches(current, before, CELL)
    expected = newest_release(expected[~expected["verdict"].isin(["skipped", "error"])])
    return Pairing(table, current, against, expected.drop(index=list(_matches(expected, current, SERIES))))


def _matches(left: pd.DataFrame, right: pd.DataFrame, keys: list[str]) -> dict[int, int]:
    joined = left[keys].reset_index(names="left").merge(right[keys].reset_index(names="right"), on=keys)
    return dict(zip(joined["left"].tolist(), joined["right"].tolist(), strict=True))
