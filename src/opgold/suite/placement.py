"""Where a model's nodes must run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from opgold.errors import BadInput, unknown_name
from opgold.suite.known import one_or_many
from opgold.suite.target import Releases, Requires

_SHARES = ("all", "some", "none", "any")
_REASONS_SHOWN = 5


@dataclass(frozen=True, kw_only=True)
class Placement:
    """How much of the model the target's accelerator takes: "all", "some" (not all), "none", or "any" amount.

    - `partitions`: how many parts its share is in.
    - `fallback`: exactly the operator types that are left to other providers.
    - `reason`: text within one of the runtime's reasons for leaving nodes.
    - `on`, `requires`: the releases, or the condition, for which this holds.

    It is checked after the outputs, so `misplaced` means that those were right. A detail that the runtime did not
    report never counts as a match. To track a fallback as a bug, expect `takes="all"` and add `Known(...,
    outcome="misplaced", message=REASON)`.
    """

    takes: str
    partitions: int | None = None
    fallback: str | Sequence[str] | None = None
    reason: str | None = None
    on: str | None = None
    requires: Requires | None = None

    def __post_init__(self) -> None:
        if self.takes not in _SHARES:
            raise unknown_name("share for Placement(takes=)", self.takes, _SHARES)
        if self.on:
            Releases.parse(self.on)
        if self.partitions is not None:
            if type(self.partitions) is not int or self.partitions < 0:
                raise BadInput(f"Placement(partitions=) takes a whole number from zero up, not {self.partitions!r}.")
            if self.takes != "any" and (self.takes == "none") != (self.partitions == 0):
                raise BadInput(f"An accelerator that takes {self.takes} cannot have {self.partitions} partitions.")
        if self.takes == "all" and (self.fallback or self.reason):
            raise BadInput('With takes="all" nothing falls back. Write takes="some", or drop fallback= and reason=.')


def misplacement(expected: Placement | None, placed: Mapping[str, Any]) -> str | None:
    """How a reported placement (see `Report.placement`) differs from the expected one, if it does."""
    fault = _fault(expected, placed)
    return fault and f"{fault}. {describe(placed)}"


def describe(placed: Mapping[str, Any]) -> str:
    """One line for people."""
    accelerator = placed.get("accelerator")
    parts = []
    for name, share in placed["providers"].items():
        text = f"{name}: {_count(share['nodes'], 'node')}"
        if share.get("partitions") is not None:
            text += f" in {_count(share['partitions'], 'partition')}"
        if accelerator and name != accelerator and share.get("operators"):
            text += f" ({', '.join(sorted(share['operators']))})"
        parts.append(text)
    reasons = placed.get("reasons", ())
    parts.extend(reasons[:_REASONS_SHOWN])
    if len(reasons) > _REASONS_SHOWN:
        parts.append(f"and {_count(len(reasons) - _REASONS_SHOWN, 'more reason')}")
    return "; ".join(parts)


def share_taken(placed: Mapping[str, Any]) -> str:
    """How much of the model the accelerator took: all, some or none."""
    busy = {name for name, share in placed["providers"].items() if share["nodes"]}
    return "none" if placed.get("accelerator") not in busy else "some" if len(busy) > 1 else "all"


def nodes_taken(placed: Mapping[str, Any]) -> tuple[int, int]:
    """The accelerator's nodes, and all nodes."""
    nodes = {name: share["nodes"] for name, share in placed["providers"].items()}
    return nodes.get(placed["accelerator"], 0), sum(nodes.values())


def partitions_of(placed: Mapping[str, Any]) -> int | None:
    """The accelerator's, if they are known."""
    count: int | None = placed["providers"].get(placed["accelerator"], {}).get("partitions")
    return count


def describe_share(placed: Mapping[str, Any]) -> str:
    """As in "3 of 4 nodes in 2 partitions"."""
    (taken, total), count = nodes_taken(placed), partitions_of(placed)
    return f"{taken} of {_count(total, 'node')}" + (f" in {_count(count, 'partition')}" if count else "")


def _fault(expected: Placement | None, placed: Mapping[str, Any]) -> str | None:
    accelerator, takes = placed.get("accelerator"), share_taken(placed)
    taken = placed["providers"].get(accelerator, {"nodes": 0})
    others = [share for name, share in placed["providers"].items() if name != accelerator and share["nodes"]]
    if expected is None:
        # A model that was folded to constants leaves no node for anyone.
        return f"{accelerator} took none of the model" if accelerator and takes == "none" and others else None
    name = accelerator or "An accelerator"
    if expected.takes not in ("any", takes):
        return f"{name} took {takes} of the model, want {expected.takes}"
    partitions = taken.get("partitions") if taken["nodes"] else 0
    if expected.partitions not in (None, partitions):
        count = "an unreported number of partitions" if partitions is None else _count(partitions, "partition")
        return f"{name} has {count}, want {expected.partitions}"
    if expected.fallback is not None:
        wanted = sorted(set(one_or_many(expected.fallback)))
        if not all(share.get("operators") for share in others):
            return f"The runtime did not say which operators fell back, want {_listed(wanted)}"
        fallback = sorted({operator for share in others for operator in share["operators"]})
        if fallback != wanted:
            return f"{_listed(fallback)} fell back, want {_listed(wanted)}"
    if expected.reason and not any(expected.reason in reason for reason in placed.get("reasons", ())):
        # Not quoted, or a known failure that looks for the same text would find it here.
        return "The runtime did not give the expected reason"
    return None


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def _listed(operators: Sequence[str]) -> str:
    return ", ".join(operators) or "nothing"
