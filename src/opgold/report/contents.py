"""Gathers everything that a report says."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from opgold.report import operators
from opgold.report.accuracy import find_accuracy
from opgold.report.baseline import Pairing
from opgold.report.changes import Kind, find_changes, reason_not_run, sections
from opgold.report.issues import find_issues, span
from opgold.report.records import Record
from opgold.report.table import IN_COLUMN_ORDER, Table
from opgold.report.timings import find_timings
from opgold.report.tracker import Tracker
from opgold.suite.outcomes import Verdict

_ALARMS = ("regression", "unexpected failure", "harness error", "failed placement")


@dataclass(frozen=True)
class TargetSummary:
    runtime: str
    place: str
    emulated: bool
    releases: str
    baseline: str
    day: str
    counts: Counter[str]  # by verdict

    @property
    def ran(self) -> int:
        return self.counts.total() - self.counts["skipped"] - self.counts["error"]


class Report:
    def __init__(self, pairing: Pairing, warnings: Sequence[str] = (), *, partial: bool = False) -> None:
        self.pairing, self.warnings = pairing, warnings
        self.current = pairing.table.pick(pairing.current)
        self.changes = find_changes(pairing, partial=partial)
        self.compared = bool(pairing.against or len(pairing.missing))
        self.incomplete = [run.words for run in pairing.incomplete]
        self.sections = sections(self.changes, compared=self.compared)
        self.issues = find_issues(pairing)
        self.accuracy = find_accuracy(pairing)
        self.timings = find_timings(pairing)
        self.coverage, self.coverage_targets = operators.luci_coverage(pairing)
        self.conformance = operators.conformance(pairing)
        self.alarms = Counter(change.alarm for change in self.changes if change.regression)
        self.placements = _latest(pairing.placements)
        self.alarms += Counter("failed placement" for each in self.placements if not Verdict(each.verdict).green)
        self.disagreements = [record for record in self.current if record.disagreement]
        self.verdicts = Counter(record.verdict for record in self.current)
        self.ran = sum(record.ran for record in self.current)
        self.asked_tracker = False

    def ask(self, tracker: Tracker) -> None:
        self.asked_tracker = True
        for issue in self.issues:
            issue.ticket = tracker.ticket(issue.url)

    @property
    def red(self) -> bool:
        return bool(self.incomplete or self.alarms or self.idle_places or not self.ran)

    @cached_property
    def idle_places(self) -> list[str]:
        return sorted({each.place for each in self.current} - {each.place for each in self.current if each.ran})

    @cached_property
    def idle_runtimes(self) -> dict[str, str]:
        """Those that have cases here and ran none, each with its commonest reason."""
        busy, reasons = {each.runtime for each in self.current if each.ran}, defaultdict[str, Counter[str]](Counter)
        for record in self.current:
            if record.runtime not in busy:
                reasons[record.runtime][reason_not_run(record)] += 1
        return {runtime: reasons[runtime].most_common(1)[0][0] for runtime in sorted(reasons)}

    @property
    def still_failing(self) -> int:
        return self.verdicts["regressed"] + self.verdicts["changed"]

    @property
    def mood(self) -> str:
        """Green is kept for a comparison that found nothing, and left nothing out."""
        if self.red:
            return "bad"
        if self.still_failing or self.idle_runtimes or self.warnings:
            return "wary"
        return "good" if self.compared else "plain"

    @property
    def headline(self) -> str:
        found = " and ".join(counted(self.alarms[alarm], alarm) for alarm in _ALARMS if self.alarms[alarm])
        if count := len(self.incomplete):
            cut = "The run is incomplete" if count == 1 else f"{count:,} runs are incomplete"
            return cut + (f", with {found}" if found else "")
        if not self.ran:
            return "Nothing ran, so nothing was shown to be right"
        if found:
            return found
        if self.idle_places:
            return f"Nothing ran on {', '.join(self.idle_places)}"
        if self.still_failing:
            return f"No new regression, but {counted(self.still_failing, 'unexpected failure')} as before"
        idle = f", but {counted(len(self.idle_runtimes), 'runtime')} ran nothing" if self.idle_runtimes else ""
        return ("No regression" if self.compared else "No unexpected failure") + idle

    @cached_property
    def moves(self) -> list[str]:
        """The releases that are held against each other, as in "onnxruntime 1.20.1 → 1.21.1"."""
        records = self.pairing.table.records
        pairs = ((records[before], records[after]) for after, before in self.pairing.against.items())
        builds = {(old.runtime, old.version, new.runtime, new.version) for old, new in pairs if old.ran and new.ran}
        return [
            f"{runtime} {old} → {new if other == runtime else f'{other} {new}'}"
            for runtime, old, other, new in sorted(builds)
            if (runtime, old) != (other, new)
        ]

    @cached_property
    def scope(self) -> str:
        current, against = self.pairing.current, len(self.pairing.against)
        emulated = sum(each.emulated and each.ran for each in self.current)
        size = f"{counted(len(current), 'result')} of {counted(current['case'].nunique(), 'case')}"
        ran = f"{self.ran:,} ran" + (f", {emulated:,} of them emulated" if emulated else "")
        held = "There is no baseline, so only the verdicts count."
        if against:
            held = f"{against:,} {'has' if against == 1 else 'have'} a baseline."
        excused = len(self.pairing.missing) - self.absent
        left_out = f" This is a selection, which leaves out {excused:,} of the baseline's results." if excused else ""
        predicted = sum(each.predicted for each in self.placements)
        placed = (
            f" Not run: {counted(len(self.placements), 'placement')}, {predicted:,} predicted."
            if self.placements
            else ""
        )
        return f"{size} on {counted(current['place'].nunique(), 'device')}. {ran}. {held}{left_out}{placed}"

    @property
    def absent(self) -> int:
        return sum(change.kind == Kind.NOT_RUN and change.after is None for change in self.changes)

    @property
    def day(self) -> str:
        return _day(self.pairing.current)

    @cached_property
    def targets(self) -> list[TargetSummary]:
        table, against, found = self.pairing.table, self.pairing.against, []
        for _, rows in self.pairing.current.groupby(IN_COLUMN_ORDER[:-1]):
            records = table.pick(rows.sort_values("release"))
            before = table.frame.loc[[against[position] for position in rows.index.tolist() if position in against]]
            baseline = _releases(table.pick(before.drop_duplicates("release").sort_values("release")))
            first, emulated = records[0], any(each.emulated for each in records)
            counts = Counter(each.verdict for each in records)
            summary = (emulated, _releases(records), baseline, _day(rows), counts)
            found.append(TargetSummary(first.runtime, first.place, *summary))
        return found

    def tidy(self) -> pd.DataFrame:
        """Every record that was read, with the part that it plays in this report."""
        frame, pairing = self.pairing.table.tidy(), self.pairing
        roles = dict.fromkeys([*pairing.against.values(), *pairing.missing.index.tolist()], "baseline")
        roles |= dict.fromkeys(pairing.current.index.tolist(), "current")
        changes = {change.position: change for change in self.changes}
        found = [changes.get(position) for position in range(len(frame))]
        after_verdict = frame.columns.tolist().index("verdict") + 1
        frame.insert(after_verdict, "regression", [bool(change and change.regression) for change in found])
        frame.insert(after_verdict, "change", [change.kind.value if change else "" for change in found])
        frame.insert(after_verdict, "role", [roles.get(position, "earlier") for position in range(len(frame))])
        if not self.pairing.placements:
            return frame
        placed = Table([*self.pairing.placements]).tidy().assign(role="placement", change="", regression=False)
        return pd.concat([frame, placed[frame.columns]] if len(frame) else [placed[frame.columns]], ignore_index=True)


def _latest(placements: Sequence[Record]) -> list[Record]:
    """The last answer to each question."""
    in_order = sorted(placements, key=lambda each: each.time)
    return list({(each.case, each.target, each.rerun): each for each in in_order}.values())


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _releases(records: list[Record]) -> str:
    return span([*dict.fromkeys(each.version for each in records if each.version)])


def _day(rows: pd.DataFrame) -> str:
    latest = rows["time"].max()
    return "" if pd.isna(latest) else f"{latest:%Y-%m-%d %H:%M} UTC"
