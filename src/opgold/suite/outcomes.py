"""The words for what happened, where it happened, and what that means."""

from dataclasses import dataclass
from enum import StrEnum

from opgold.suite.mismatch import Mismatch

STAGES = ("convert", "load", "run", "compare", "place", "time")


class Outcome(StrEnum):
    OK = "ok"
    WRONG = "wrong"
    REFUSED = "refused"
    CRASH = "crash"
    TIMEOUT = "timeout"
    MISPLACED = "misplaced"
    SLOW = "slow"
    UNAVAILABLE = "unavailable"
    ERROR = "error"

    @property
    def blames_runtime(self) -> bool:
        return self not in (Outcome.OK, Outcome.UNAVAILABLE, Outcome.ERROR)


class Verdict(StrEnum):
    PASS = "pass"
    KNOWN = "known"
    FIXED = "fixed"
    CHANGED = "changed"
    REGRESSED = "regressed"
    SKIPPED = "skipped"
    ERROR = "error"

    @property
    def green(self) -> bool:
        return self in (Verdict.PASS, Verdict.KNOWN, Verdict.SKIPPED)


@dataclass(frozen=True)
class Observation:
    """What happened to one case on one target, before any expectation is applied."""

    outcome: Outcome
    stage: str
    message: str = ""
    signal: str | None = None
    mismatches: tuple[Mismatch, ...] = ()
    rate: float | None = None  # if it came and went in many runs: a share of them that it is unlikely to stay under

    @property
    def kinds(self) -> frozenset[str]:
        return frozenset(str(each.kind) for each in self.mismatches)

    def __str__(self) -> str:
        return f"{self.outcome} at {self.stage}" + (f": {self.message}" if self.message else "")
