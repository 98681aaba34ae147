"""The sign and the word for each result, so that nothing rests on colour."""

from functools import cache
from typing import NamedTuple

from opgold.report.records import Record

# The most urgent first.
SIGNS = {"regressed": "✕", "changed": "≠", "error": "!", "fixed": "★", "known": "●", "skipped": "○", "pass": "✓"}
_OTHER_SIGNS = {"fallback": "↓", "measured": "·"}
_EMULATED_PASS = "≈"  # a tick is kept for what passed on the real thing
_STATUS_VERDICTS = {
    "fails": "regressed",
    "reproduces": "known",
    "newly fixed": "fixed",
    "fixed": "pass",
    "passes": "pass",
    "partly run": "skipped",
    "not run": "skipped",
}


class Mark(NamedTuple):
    verdict: str
    sign: str
    word: str
    emulated: bool
    read: bool  # its expectation was read somewhere, and has not been observed


def sign(verdict: str, emulated: bool = False) -> str:
    return _EMULATED_PASS if emulated and verdict == "pass" else SIGNS.get(verdict) or _OTHER_SIGNS[verdict]


def as_verdict(status: str) -> str:
    """The verdict whose sign and colour an issue's status takes."""
    return _STATUS_VERDICTS.get(status, status)


def mark(record: Record) -> Mark:
    return _mark(record.verdict, record.outcome, record.emulated and record.ran, record.observed)


@cache
def _mark(verdict: str, outcome: str, emulated: bool, observed: bool) -> Mark:
    words = {"pass": "pass", "fixed": "fixed", "skipped": "not run", "known": f"known {outcome}"}
    return Mark(verdict, sign(verdict, emulated), words.get(verdict, outcome), emulated, not observed)
