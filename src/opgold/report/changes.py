"""What changed since the baseline, and whether it is a regression."""

from collections import defaultdict
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any

from opgold.engine.timing import describe as describe_timing
from opgold.report.baseline import Pairing
from opgold.report.records import Record

_CLEARLY_SLOWER = 1.05  # the gap between two runs' intervals; as `opgold compare` has it


class Kind(StrEnum):
    """In the order shown. The values are what the CSV says."""

    FAILURE = "new failure"
    ERROR = "harness error"
    DIFFERENT = "fails differently"
    FIX = "fix"
    PLACEMENT = "placement change"
    SLOWDOWN = "slowdown"
    NOT_RUN = "no longer ran"
    STILL = "still failing"


_HEADINGS = {
    Kind.FAILURE: "New failures",
    Kind.ERROR: "Harness errors",
    Kind.DIFFERENT: "Fail differently",
    Kind.FIX: "Fixes",
    Kind.PLACEMENT: "Placement changes",
    Kind.SLOWDOWN: "Slowdowns",
    Kind.NOT_RUN: "No longer ran",
    Kind.STILL: "Still failing",
}
_ALWAYS_COUNTED = (Kind.FAILURE, Kind.FIX, Kind.PLACEMENT, Kind.SLOWDOWN, Kind.NOT_RUN)
_FAILURE_KINDS = {"misplaced": Kind.PLACEMENT, "slow": Kind.SLOWDOWN}


@dataclass(frozen=True, slots=True)
class Change:
    kind: Kind
    regression: bool
    what: str
    position: int  # in the table, of `record`
    before: Record | None
    after: Record | None  # None if the case is absent

    @property
    def record(self) -> Record:
        record = self.after or self.before
        assert record
        return record

    @property
    def alarm(self) -> str:
        """What to call it if it makes the report red. Only what once ran can have regressed."""
        if not self.regression:
            return ""
        if self.kind == Kind.ERROR:
            return "harness error"
        return "regression" if self.before and self.before.ran else "unexpected failure"

    @property
    def was(self) -> str:
        """How it used to fail, where that is the news."""
        return told(self.before) if self.kind == Kind.DIFFERENT and self.before and self.before.ran else ""


@dataclass(frozen=True)
class Section:
    kind: Kind
    changes: list[Change]  # regressions first

    @property
    def heading(self) -> str:
        if self.kind == Kind.FAILURE and self.changes and not any(change.before for change in self.changes):
            return "Unexpected failures"
        return _HEADINGS[self.kind]

    @property
    def count(self) -> int:
        return len(self.changes)

    @property
    def regressions(self) -> list[Change]:
        return [change for change in self.changes if change.regression]

    @property
    def by_target(self) -> bool:
        """One cause tends to take out a whole target, so its cases are listed under it."""
        return self.kind in (Kind.NOT_RUN, Kind.ERROR)

    @cached_property
    def groups(self) -> list[list[Change]]:
        groups: dict[object, list[Change]] = defaultdict(list)
        for change in self.changes:
            groups[(change.record.target, change.what) if self.by_target else change.record.case].append(change)
        return [*groups.values()]


def find_changes(pairing: Pairing, *, partial: bool) -> list[Change]:
    records, changes = pairing.table.records, []
    for position in pairing.current.index.tolist():
        after, before = records[position], records[pairing.against[position]] if position in pairing.against else None
        if found := classify(before, after):
            changes.append(Change(*found, position, before, after))
    for position in () if partial else pairing.missing.index.tolist():
        changes.append(Change(Kind.NOT_RUN, True, "Absent from these results.", position, records[position], None))
    return changes


def classify(before: Record | None, after: Record) -> tuple[Kind, bool, str] | None:
    """The kind of change, whether it is a regression, and words for it."""
    if after.verdict == "error":
        return Kind.ERROR, True, after.message
    if before and not before.ran:
        before = None
    if after.verdict == "skipped":
        # An inconclusive timing is skipped too, but it ran and was right.
        return (Kind.NOT_RUN, after.outcome != "ok", reason_not_run(after)) if before else None
    if not after.right and (failure := _classify_failure(before, after)):
        return failure
    if after.verdict == "fixed" or (after.right and before and not before.right and _shown_fixed(before, after)):
        return Kind.FIX, False, f"Was: {before.message}" if before and before.message else ""
    if before and before.division and after.division and before.division != after.division:
        more_fell_back = (after.fallback_nodes or 0) > (before.fallback_nodes or 0)
        return Kind.PLACEMENT, more_fell_back, f"Was {before.placement}. Now {after.placement}."
    if before and after.timing and (slower := _slower(before, after)):
        return Kind.SLOWDOWN, False, slower
    if after.verdict in ("regressed", "changed"):
        return Kind.STILL, False, after.message
    return None


def reason_not_run(record: Record) -> str:
    return "The release predates the model's opset." if record.predates else record.message


def told(record: Record) -> str:
    """A failure in a line, with what tells it apart from another."""
    marks = [record.signal, *dict.fromkeys(each.kind.value for each in record.mismatches)]
    how = f" ({', '.join(filter(None, marks))})" if any(marks) else ""
    return f"{record.outcome} at {record.stage}{how}" + (f": {record.message}" if record.message else "")


def sections(changes: list[Change], *, compared: bool) -> list[Section]:
    """Conformance cases can be thousands, so they come after the others. Only a comparison can count none."""
    ordered = sorted(
        changes, key=lambda each: (not each.regression, each.record.operators is not None, each.record.case)
    )
    found = [Section(kind, [change for change in ordered if change.kind == kind]) for kind in Kind]
    return [section for section in found if section.changes or (compared and section.kind in _ALWAYS_COUNTED)]


def _classify_failure(before: Record | None, after: Record) -> tuple[Kind, bool, str] | None:
    unexpected = after.verdict != "known"
    kind = _FAILURE_KINDS.get(after.outcome, Kind.FAILURE)
    if before is None:
        return (Kind.DIFFERENT if after.verdict == "changed" else kind, True, after.message) if unexpected else None
    if before.right:  # whether a suite knows of it or not, the move from the baseline brings it
        return kind, True, after.message
    if not before.failure.same_as(after.failure):
        return Kind.DIFFERENT, unexpected, told(after)
    return (kind, True, after.message) if unexpected and before.verdict == "known" else None


def _shown_fixed(before: Record, after: Record) -> bool:
    """A case that was slow also passes when it is not timed, or not clearly."""
    return before.outcome != "slow" or {entry["conclusion"] for entry in after.timing} - {"measured"} == {"within"}


def _slower(before: Record, after: Record) -> str | None:
    """Two runs are not paired, so this is worth a look but is no regression. Only a budget makes one."""
    earlier: dict[object, Any] = {(entry["of"], entry["against"]): entry for entry in before.timing if "ratio" in entry}
    for entry in after.timing if before.hardware == after.hardware else ():
        old = earlier.get((entry.get("of"), entry.get("against")))
        if old and entry["low"] > old["high"] * _CLEARLY_SLOWER:
            return f"Was {old['ratio']:.3g}× ({old['low']:.3g} to {old['high']:.3g}). Now {describe_timing(entry)}"
    return None
