"""The case × device × runtime matrix and the details behind it, as compact data for the page's script.

The script draws only the rows in view of the filter, so the page opens at once however many there are.
"""

import posixpath
from collections import defaultdict
from collections.abc import Hashable, Sequence
from enum import IntEnum
from typing import Any, Generic, TypeVar

import pandas as pd

from opgold.engine.timing import describe as describe_timing
from opgold.report.baseline import Pairing
from opgold.report.changes import Change, reason_not_run
from opgold.report.issues import Issue, View, issue_key, issue_name
from opgold.report.marks import SIGNS, as_verdict, mark
from opgold.report.records import Record
from opgold.report.rerun import rerun_command
from opgold.report.table import TARGET, newest_release
from opgold.suite.mismatch import Cause, Mismatch
from opgold.summary import printable

T = TypeVar("T", bound=Hashable)

DETAIL_CHARACTERS = 2_000_000
_MOST_DETAILS = 5000
_MOST_LOGS = 300  # in little room each log is cut to its end, so that this many fit
_RELEASES_SIDE_BY_SIDE = 3  # more than these are a sweep, which the strips show better
_RANK = {verdict: rank for rank, verdict in enumerate(SIGNS)}
_CAUSES = {
    Cause.OVERFLOW: "because the model overflows its own precision",
    Cause.ROUNDING: "because the model's own rounding reaches the edge of a function's domain",
    Cause.QUANTISATION: "because the model needs more bits than it was quantised to",
    Cause.CONVERTER: "in the converted model already",
    Cause.EITHER: "through the converter or the runtime",
    Cause.DATA: "but the runtime and the oracle agree, so doubt the outputs that were given",
}
_UNOBSERVED = "This expectation was read in a source or a report, and has not been observed."


class Role(IntEnum):
    """The page draws the last two only for a release that is looked up."""

    SHOWN = 0
    SWEPT = 1  # current, on one of many releases
    EARLIER = 2


class _Numbered(Generic[T]):
    """Gives each distinct value a number, so that it is written once."""

    def __init__(self) -> None:
        self.numbers: dict[T, int] = {}

    def __call__(self, value: T) -> int:
        return self.numbers.setdefault(value, len(self.numbers))


def matrix_data(
    pairing: Pairing, changes: Sequence[Change], issues: Sequence[Issue], listed: Sequence[Change], room: int
) -> dict[str, Any]:
    """`listed` are the changes that the page names. `room` is how many characters the details may take."""
    records, changed = pairing.table.records, {change.position: change for change in changes}
    absent = {change.position for change in changes if change.after is None}
    roles = dict.fromkeys(pairing.standing.index.tolist(), Role.EARLIER)
    roles |= dict.fromkeys(pairing.current.index.tolist(), Role.SWEPT)
    roles |= dict.fromkeys([*_shown(pairing, [*changed]).index.tolist(), *sorted(absent)], Role.SHOWN)
    columns, marks = _Numbered[tuple[str, str, str]](), _Numbered[Any]()
    cells: dict[str, list[int]] = defaultdict(list)  # for each case: column, mark and position, over and over
    emulated, urgency = set(), {}
    for position, role in roles.items():
        record, change = records[position], changed.get(position)
        own = mark(record)
        if position in absent:
            own = own._replace(verdict="skipped", sign=SIGNS["skipped"], word="absent", emulated=False)
        column = columns((record.place, record.runtime, record.version))
        if record.emulated:
            emulated.add(column)
        cells[record.case] += [column, marks((*own, change.kind if change else "", role)), position]
        urgency[position] = (not (change and change.regression), not change, role, _RANK[own.verdict])
    folders, topics = _Numbered[str](), _Numbered[tuple[str, str]]()
    ordered = sorted(cells, key=lambda case: (min(map(urgency.__getitem__, cells[case][2::3])), case))
    lasts = (records[cells[case][-1]] for case in ordered)
    rows = [[_name(each), folders(_folder(each)), topics(_topic(each)), cells[each.case]] for each in lasts]
    wanted = [*(change.position for change in listed), *sorted(urgency, key=urgency.__getitem__)]
    statuses = {issue.key: issue.status for issue in issues}
    return {
        "rows": rows,
        "folders": [*folders.numbers],
        "topics": [[key, f"{issue_name(key)} {title} {statuses.get(key, '')}"] for key, title in topics.numbers],
        "columns": [[*column, number in emulated] for column, number in columns.numbers.items()],
        "marks": [*marks.numbers],
        **_views(issues),
        **_details({position: records[position] for position in wanted[:_MOST_DETAILS]}, changed, room),
    }


def _views(issues: Sequence[Issue]) -> dict[str, Any]:
    """What to say of an issue under each choice of device and runtime, if it has more than one target."""
    words, views = _Numbered[str](), {}

    def written(view: View, choices: list[tuple[str, str]]) -> list[object]:
        verdict = as_verdict(view.status)
        texts = (
            map("\n".join, choices),
            (verdict, SIGNS[verdict], view.status, view.tally),
            view.remarks,
            view.reasons,
        )
        return [[*map(words, each)] for each in texts]

    for issue in issues:
        if len(found := issue.views()) > 1:
            views[issue.key] = [written(*each) for each in found]
    return {"views": views, "words": [*words.numbers]}


def _topic(record: Record) -> tuple[str, str]:
    """Besides its name, a case is found by its issue and its title."""
    return issue_key(record), record.title


def _shown(pairing: Pairing, changed: list[int]) -> pd.DataFrame:
    """Of a sweep, the newest release, and one more for each case that changed on another."""
    current = pairing.current
    few = current.groupby(TARGET)["release"].transform("nunique") <= _RELEASES_SIDE_BY_SIDE
    chosen = pairing.newest.index.union(newest_release(current[current.index.isin(changed)]).index)
    return current[few | current.index.isin(chosen)]


def _name(record: Record) -> str:
    return record.case if record.case.isprintable() else printable(record.case)


def _folder(record: Record) -> str:
    return "conformance" if record.operators is not None else posixpath.dirname(record.case.partition("::")[0])


def _details(records: dict[int, Record], changed: dict[int, Change], room: int) -> dict[str, Any]:
    """The most urgent come first, and get their details until the room is used up."""
    texts, details, log_characters = _Numbered[str](), {}, max(room // _MOST_LOGS, 1)
    for position, record in records.items():
        change = changed.get(position)
        parts = _parts(record, change, log_characters)
        # The release is a piece of its own, so that a sweep's commands are written once for each case.
        command = [*filter(None, rerun_command(record).partition(f"=={record.version}"))]
        room -= sum(4 if text in texts.numbers else len(text) + 8 for text in (*parts, *command))
        if room < 0:
            break
        details[position] = [*map(texts, parts), *([texts("Rerun"), [*map(texts, command)]] if command else [])]
    return {"details": details, "texts": [*map(printable, texts.numbers)]}


def _parts(record: Record, change: Change | None, log_characters: int) -> list[str]:
    """Headings and texts, in turn."""
    result, before = record.result(), change and change.before
    was = before and f"{mark(before).word} on {before.target}"
    if change and change.after is None:
        return ["Why it did not run", change.what, "Baseline", was or ""]
    log = printable(result.log).strip()
    heading = "Mismatch" if record.outcome == "wrong" else "Message"
    parts = {
        "Outcome": f"{record.outcome} at {record.stage}" + (f" ({record.signal})" if record.signal else ""),
        **(
            {"Why it did not run": reason_not_run(record)} if record.verdict == "skipped" else {heading: record.message}
        ),
        "What differs": "\n".join(map(_difference, record.mismatches)),
        "Golden": record.outcome == "wrong" and result.golden,
        "Baseline": was,
        "Was": change and change.was,
        "Change": change and not change.was and change.what != record.message and change.what,
        "What to do": result.advice,
        "Read, not observed": not record.observed and _UNOBSERVED,
        "Contested": result.contested,
        "Placement": record.fallback_nodes is not None and record.placement,
        "Timing": "\n".join(map(describe_timing, record.timing)),
        "Notes": "\n".join(map(str, result.notes)),
        "Log": log if len(log) <= log_characters else f"… {log[-log_characters:]}",
    }
    return [text for heading, value in parts.items() if value for text in (heading, value)]


def _difference(mismatch: Mismatch) -> str:
    cause = f", {_CAUSES[mismatch.cause]}" if mismatch.cause in _CAUSES else ""
    return f"{mismatch.output}: {mismatch.kind}{cause}" + (f", first at {mismatch.node}" if mismatch.node else "")
