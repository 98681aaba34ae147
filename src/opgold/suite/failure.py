"""What makes two failures the same one, for `reduce`, `blame`, `repro`, `compare` and reports alike."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from opgold.suite.mismatch import Mismatch
from opgold.suite.outcomes import Observation, Outcome

# Before its cause, a refusal tends to give source paths and the node, which change with the release and the model.
_PREAMBLE = re.compile(r"Status Message: |was false\. | : ")
_MADE_UP_NAME = re.compile(r"""(["'])(?!tensor\()[^"'\s]*[\d_/.][^"'\s]*\1""")
_NUMBERS = re.compile(r"(?<![a-zA-Z\d])-?(0x[\da-f]+|\d+(\.\d+)?)([, ]+-?\d+)*")
_GIST = 80  # characters


@dataclass(frozen=True)
class Failure:
    outcome: str
    stage: str
    signal: str  # of a crash
    reason: str  # of a refusal
    ways: frozenset[tuple[str, bool]]  # of each mismatch: its kind, and whether the model's precision is its cause

    @classmethod
    def of(
        cls, outcome: str, stage: str, message: str, signal: str | None, mismatches: Iterable[Mismatch]
    ) -> "Failure":
        reason = gist(wording(_cause(message))) if outcome == Outcome.REFUSED else ""
        ways = frozenset((each.kind, each.cause.is_precision) for each in mismatches)
        return cls(outcome, stage, signal or "", reason, ways)

    @classmethod
    def seen_in(cls, seen: Observation) -> "Failure":
        return cls.of(seen.outcome, seen.stage, seen.message, seen.signal, seen.mismatches)

    def same_as(self, other: "Failure") -> bool:
        return self.part_of(other) and other.part_of(self)

    def part_of(self, other: "Failure") -> bool:
        """The same, but perhaps in fewer outputs, as when a model is cut."""
        # Older records and failed asserts do not say how a result was wrong, so their ways cannot differ.
        alike = self.ways <= other.ways or not other.ways
        ours, theirs = ((each.outcome, each.stage, each.signal, each.reason) for each in (self, other))
        return alike and ours == theirs


def gist(message: str) -> str:
    """The few words of a refusal by which to know it again."""
    cause = _cause(message)
    return (cause if len(cause) <= _GIST else cause[-_GIST - 1 :].split(" ", 1)[-1].strip()) or cause


def wording(message: str) -> str:
    """A message without the sizes, counts and generated names that differ from one model to the next."""
    return " ".join(_NUMBERS.sub("#", _MADE_UP_NAME.sub("'?'", without_path(message))).split())


def without_path(message: str) -> str:
    """A message as it is when the model comes from memory."""
    return re.sub(r"Load model from .*? failed:", "", message)


def _cause(message: str) -> str:
    lines = without_path(message).strip().split("\n")
    # A last line of mere punctuation, such as the bracket that closes a list of errors, would fit any refusal.
    line = next((line for line in reversed(lines) if re.search(r"\w", line)), lines[-1])
    return _PREAMBLE.split(line)[-1].strip() or line
