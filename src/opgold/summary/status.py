"""The status of an upstream report, from its results alone. The terminal and `opgold report` both use this."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from opgold.suite.claims import ANY_RUNTIME, patterns_for

# The most urgent first.
STATUSES = ("error", "fails", "changed", "newly fixed", "reproduces", "partly run", "not run", "fixed", "passes")
_RED = {"error": "error", "regressed": "fails", "changed": "changed"}

_FileClaim = tuple[str, dict[str, Any]]
_FileKey = tuple[str, str]


class Evidence(Protocol):
    """A `Result`, or the report's lighter `Record`."""

    @property
    def case(self) -> str: ...
    @property
    def runtime(self) -> str: ...
    @property
    def outcome(self) -> str: ...
    @property
    def verdict(self) -> str: ...
    @property
    def ran(self) -> bool: ...
    @property
    def emulated(self) -> bool: ...
    @property
    def tracks_bug(self) -> bool: ...
    @property
    def fixed_in(self) -> str | None: ...
    @property
    def timing(self) -> list[dict[str, Any]]: ...
    @property
    def claim(self) -> dict[str, Any] | None: ...


@dataclass(frozen=True)
class Status:
    word: str  # one of STATUSES
    remarks: list[str]  # how far it can be trusted, and what lies outside it
    fixed_in: set[str]


@dataclass(frozen=True)
class _Tested:
    """How much of a claim some results have put to the test."""

    evidence: list[Evidence]  # those that hold a part, and showed something of it
    whole: bool
    remarks: list[str]


def verdict_word(verdict: str) -> str:
    """`regressed` is stored for any failure that nothing expects, even of a model that has never run before."""
    return "unexpected" if verdict == "regressed" else verdict


def status_of(results: Sequence[Evidence]) -> Status:
    tested = _by_claims(results) if any(each.claim for each in results) else _without_claims(results)
    own = {each.verdict for each in results if not (each.claim and each.claim.get("aside"))}
    verdicts = {each.verdict for each in tested.evidence}
    fixes = {each.fixed_in for each in tested.evidence if each.fixed_in}
    if red := [word for verdict, word in _RED.items() if verdict in own]:
        word = red[0]
    elif not tested.whole:
        word = "partly run" if tested.evidence else "not run"
    elif "known" in verdicts:
        word = "reproduces"
    else:
        word = "newly fixed" if "fixed" in verdicts else "fixed" if fixes else "passes"
    remarks = [*tested.remarks]
    if word == "partly run" and "known" in verdicts:
        remarks.append("the bug shows in what ran")
    failing = [each for each in tested.evidence if each.verdict not in ("pass", "fixed")]
    telling = failing or [each for each in tested.evidence if each.tracks_bug] or tested.evidence
    if telling and all(each.emulated for each in telling):
        remarks.append("under emulation only")
    remarks += _outside(results)
    return Status(word, remarks, fixes if word == "fixed" else set())


def covers_its_runtime(results: Sequence[Evidence]) -> bool:
    """Whether results of one target have tested all that their claims ask of its runtime."""
    claims = _claims(results)
    asked, shown = _parts(claims, _holders(results))
    held = {key for _, claim in claims for key in claim.get("holds", ())}
    own = {*patterns_for(results[0].runtime), *held}  # not the parts that need another kind of device
    return all(shown[file, key] >= count for (file, key), count in asked.items() if key in own)


def _by_claims(results: Sequence[Evidence]) -> _Tested:
    claims, holders = _claims(results), _holders(results)
    asked, shown = _parts(claims, holders)
    lacking = [key for key, count in asked.items() if shown[key] < count]
    remarks = []
    for key in sorted({key for _, key in lacking}):
        counts = [(min(shown[part], count), count) for part, count in asked.items() if part[1] == key]
        done, of = map(sum, zip(*counts, strict=True))
        runtime, _, setting = key.partition(" ")
        on = "" if runtime == ANY_RUNTIME else f" on {runtime.removesuffix(':*')}"
        remarks.append(f"claim{on}{f' ({setting})' if setting else ''}: {done:,} of {of:,} tested")
    if lacking and (untimed := {each.case for each in holders if each.ran and not _shows(each)}):
        remarks.append(f"{len(untimed):,} ran, but without the timing or the repeats that the claim is about")
    others = {(file, name) for file, claim in claims for name in claim.get("also_in", ())}
    absent = {posixpath.normpath(posixpath.join(posixpath.dirname(file), name)) for file, name in others}
    absent -= {file for file, _ in asked}
    remarks += [f"{file} did not run" for file in sorted(absent)]
    return _Tested([*filter(_shows, holders)], not (lacking or absent), remarks)


def _claims(results: Sequence[Evidence]) -> list[_FileClaim]:
    """The report's records share their claims, so there are few to go through."""
    distinct = {(each.case.partition("::")[0], id(each.claim)): each.claim for each in results}
    return [(file, claim) for (file, _), claim in distinct.items() if claim]


def _holders(results: Sequence[Evidence]) -> list[Evidence]:
    return [each for each in results if each.claim and each.claim.get("holds")]


def _parts(claims: list[_FileClaim], holders: list[Evidence]) -> tuple[Counter[_FileKey], Counter[_FileKey]]:
    """By suite file and key: how many parts the claim has, and how many of them were shown."""
    asked: Counter[_FileKey] = Counter()
    for file, claim in claims:
        for key, count in claim["parts"].items():
            asked[file, key] = max(count, asked[file, key])
    shown = {(each.case, key) for each in filter(_shows, holders) for key in (each.claim or {})["holds"]}
    return asked, Counter((case.partition("::")[0], key) for case, key in shown)


def _shows(result: Evidence) -> bool:
    """Right numbers say nothing of a claim about speed, nor a few right runs of a failure that is rare."""
    if (result.outcome, result.verdict) == ("ok", "known"):
        return False
    if result.outcome == "ok" and result.claim and result.claim.get("timed"):
        return result.ran and {entry["conclusion"] for entry in result.timing} - {"measured"} == {"within"}
    return result.ran


def _without_claims(results: Sequence[Evidence]) -> _Tested:
    """A user's own models, and records from before there were claims, can tell only of what was skipped.

    Any runtime that ran nothing may be the one that the report is about. A bug that shows on another of its variants
    settles that, but a pass there does not.
    """
    ran = [*filter(_shows, results)]
    skipped_bug = any(each.tracks_bug and not _shows(each) for each in results)
    showing = {each.runtime.partition(":")[0] for each in ran if each.verdict in ("known", "fixed")}
    idle = {each.runtime for each in results} - {each.runtime for each in ran}
    settled = all(label.partition(":")[0] in showing for label in idle)
    return _Tested(ran, bool(ran) and settled and (bool(showing) or not skipped_bug), [])


def _outside(results: Sequence[Evidence]) -> list[str]:
    found: dict[str, Counter[str]] = defaultdict(Counter)
    for each in results:
        holds_no_part = each.claim and each.verdict in ("known", "fixed") and not each.claim.get("holds")
        if holds_no_part or (each.claim and each.verdict in _RED and each.claim.get("aside")):
            found[each.runtime][each.verdict] += 1
    return [
        f"outside the claim, on {runtime}: {', '.join(f'{n:,} {verdict_word(word)}' for word, n in counts.items())}"
        for runtime, counts in sorted(found.items())
    ]
