"""Each upstream issue's status by execution, and its strips of releases."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import groupby

from opgold.report.baseline import Pairing
from opgold.report.changes import reason_not_run
from opgold.report.plain_text import shortened
from opgold.report.records import Record
from opgold.report.table import SERIES
from opgold.report.tracker import Ticket, locate
from opgold.suite.outcomes import Verdict
from opgold.summary.status import STATUSES, Status, covers_its_runtime, status_of, verdict_word

# Of the cases on one release, the first of these that any has speaks for it.
_WORDS = ("crash", "timeout", "wrong", "refused", "misplaced", "slow", "error", "ok", "not run", "too old")
_UNJUDGED = ("not run", "too old", "partly run")
_REASONS_SHOWN = 3


@dataclass(frozen=True)
class Stretch:
    word: str
    releases: list[str]

    @property
    def span(self) -> str:
        return span(self.releases)

    @property
    def state(self) -> str:
        return "skipped" if self.word in _UNJUDGED else {"ok": "pass", "error": "error"}.get(self.word, "known")


@dataclass(frozen=True)
class Strip:
    runtime: str
    place: str
    emulated: bool
    stretches: list[Stretch]


@dataclass(frozen=True)
class View:
    """What is said of an issue on some of its targets."""

    status: str
    remarks: list[str]
    tally: str
    reasons: list[str]  # how many cases did not run, and why


@dataclass
class Issue:
    key: str
    url: str  # empty for a suite or a model that cites no report
    name: str
    title: str
    records: list[Record]
    whole: View
    strips: list[Strip] = field(default_factory=list)
    ticket: Ticket | None = None

    @property
    def status(self) -> str:
        return self.whole.status

    def views(self) -> list[tuple[View, list[tuple[str, str]]]]:
        """Each with the choices of device and runtime that give it, where "" stands for all. The whole comes first."""
        by_target: dict[tuple[str, str], list[Record]] = defaultdict(list)
        for record in self.records:
            by_target[record.place, record.runtime].append(record)
        chosen: dict[tuple[str, str], list[tuple[str, str]]] = defaultdict(list)
        for place, runtime in sorted(by_target):
            for choice in (("", ""), (place, ""), ("", runtime), (place, runtime)):
                chosen[choice].append((place, runtime))
        choices: dict[tuple[tuple[str, str], ...], list[tuple[str, str]]] = defaultdict(list)
        for choice, targets in chosen.items():
            choices[(*targets,)].append(choice)
        return [
            (self.whole if ("", "") in giving else _view([each for key in targets for each in by_target[key]]), giving)
            for targets, giving in choices.items()
        ]

    @property
    def flag(self) -> str:
        """Where the tracker and the evidence disagree. A run on an old release is no evidence against a newer."""
        judged = ([each.state for each in strip.stretches if each.state != "skipped"] for strip in self.strips)
        fails_on_newest = any(states[-1:] == ["known"] for states in judged)
        if self.ticket and self.ticket.closed and self.status == "reproduces" and fails_on_newest:
            return "closed but still reproduces"
        if self.ticket and self.ticket.open and self.status in ("fixed", "newly fixed") and not fails_on_newest:
            return "open but fixed"
        return ""


def find_issues(pairing: Pairing) -> list[Issue]:
    """The status is that of the newest current release. The strips draw on every run that was read."""
    table = pairing.table
    # With no issue to its name, a file is listed if it has a known failure, or a sweep has given it a strip.
    current = pairing.current
    notable = (current["tracks_bug"] | current.duplicated(SERIES)) & current["operators"].isna()
    keys = {issue_key(record) for record in table.pick(current[notable | (current["issue"] != "")])}
    groups: dict[str, list[Record]] = defaultdict(list)
    for record in table.pick(pairing.newest):
        if issue_key(record) in keys:
            groups[issue_key(record)].append(record)
    issues = {key: _issue(key, records) for key, records in groups.items()}
    by_target: dict[tuple[str, str, str], list[Record]] = defaultdict(list)
    for record in table.pick(pairing.standing):
        by_target[issue_key(record), record.runtime, record.place].append(record)
    for (key, runtime, place), records in by_target.items():
        if key in issues:
            emulated = any(each.emulated for each in records)
            issues[key].strips.append(Strip(runtime, place, emulated, _stretches(records)))
    return sorted(
        issues.values(), key=lambda issue: (STATUSES.index(issue.status), not issue.url, _natural(issue.name))
    )


def span(releases: list[str]) -> str:
    """With their number, since those in between may not all have been tried."""
    return ", ".join(releases) if len(releases) < 3 else f"{releases[0]} to {releases[-1]} ({len(releases)})"


def issue_key(record: Record) -> str:
    return record.issue or record.case.partition("::")[0]


def _natural(name: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(9), name.lower())


def issue_name(key: str) -> str:
    found = locate(key)
    return f"{found[0]}#{found[1]}" if found else key


def _issue(key: str, records: list[Record]) -> Issue:
    title = min(records, key=lambda each: (not each.tracks_bug, each.case)).title
    return Issue(key, records[0].issue, issue_name(key), title, records, _view(records))


def _view(records: list[Record]) -> View:
    status, counts = status_of(records), Counter(each.verdict for each in records)
    tally = ", ".join(f"{counts[verdict]:,} {verdict_word(verdict)}" for verdict in Verdict if counts[verdict])
    reasons = Counter(reason_not_run(each) for each in records if each.verdict == "skipped")
    why = [f"{count:,} not run: {shortened(reason, 240)}" for reason, count in reasons.most_common(_REASONS_SHOWN)]
    return View(status.word, _remarks(status, records), tally, why)


def _remarks(status: Status, records: list[Record]) -> list[str]:
    """How far the status can be trusted."""
    ran = [each for each in records if each.ran]
    remarks = [f"fixed in {', '.join(sorted(status.fixed_in, key=_natural))}"] if status.fixed_in else []
    remarks += status.remarks
    if ran and (idle := {each.runtime for each in records} - {each.runtime for each in ran}):
        remarks.append(f"not run on {', '.join(sorted(idle))}")
    if unobserved := {each.case for each in records if not each.observed}:
        remarks.append(f"{len(unobserved)} of {len({each.case for each in records})} cases read, not observed")
    if any('"contested"' in each.line and each.result().contested for each in records):
        remarks.append("the right answer is contested")
    return remarks


def _stretches(records: list[Record]) -> list[Stretch]:
    releases = {version: [*group] for version, group in groupby(records, lambda each: each.version)}
    everywhere = set.intersection(*({each.case for each in group} for group in releases.values()))
    words = [(version, _word(group, everywhere)) for version, group in releases.items()]
    return [Stretch(word, [version for version, _ in run]) for word, run in groupby(words, lambda pair: pair[1])]


def _word(records: list[Record], everywhere: set[str]) -> str:
    """Failures of cases that every release has come first, or one more case would look like a change of release."""
    comparable = [each for each in records if each.case in everywhere and each.ran and not each.right]
    word = min({_own_word(each) for each in comparable or records}, key=_WORDS.index)
    whole = all(each.ran for each in records) and covers_its_runtime(records)
    return "partly run" if word == "ok" and not whole else word


def _own_word(record: Record) -> str:
    if record.verdict == "skipped":
        return "too old" if record.predates else "not run"
    return "ok" if record.right else record.outcome if record.outcome in _WORDS[:6] else "error"
