"""Carries a failure of placement from a whole model over to its parts."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from opgold.engine.run import Run
from opgold.errors import BadInput
from opgold.suite.failure import wording
from opgold.suite.known import one_or_many
from opgold.suite.placement import Placement


@dataclass(frozen=True)
class Misplacement:
    """Some operators were left by an accelerator that should take them, or taken by one that should take nothing."""

    taken: bool
    strays: set[str]  # their types, if the runtime tells them
    reasons: set[str]

    @classmethod
    def of(cls, run: Run) -> "Misplacement":
        placed, expected = run.placement, run.wanted_placement or Placement(takes="all")
        assert placed
        taken = expected.takes == "none"
        strays = _operators(placed, accelerated=taken) - set(one_or_many(expected.fallback or ()))
        if expected.takes not in ("all", "none") and (expected.fallback is None or not strays):
            raise BadInput(
                f"This placement is wrong only for the model as a whole, so no part can show it: "
                f"{run.seen.message}. To find a node that falls back, give --takes all."
            )
        return cls(taken, strays, _reasons(run))

    @property
    def expected(self) -> tuple[Placement, ...]:
        return (Placement(takes="none" if self.taken else "all"),)

    def shows_in(self, run: Run) -> bool:
        """A part may be turned down for a new reason, such as its small size. That is another failure."""
        assert run.placement
        strays, reasons = _operators(run.placement, accelerated=self.taken), _reasons(run)
        same_operators = not (strays and self.strays) or bool(strays & self.strays)
        return same_operators and (self.taken or not self.reasons or bool(reasons & self.reasons))


def _reasons(run: Run) -> set[str]:
    return {wording(reason) for reason in (run.placement or {}).get("reasons", ())}


def _operators(placed: Mapping[str, Any], *, accelerated: bool) -> set[str]:
    """The operator types that the accelerator took, or else those that it left."""
    shares = (share for name, share in placed["providers"].items() if (name == placed["accelerator"]) == accelerated)
    return {operator for share in shares for operator in share.get("operators") or ()}
