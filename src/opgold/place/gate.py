"""What a placement must reach for CI to pass."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from opgold.suite.placement import describe_share, nodes_taken, partitions_of


@dataclass(frozen=True)
class Gate:
    min_share: float | None = None
    max_partitions: int | None = None

    @property
    def flags(self) -> list[str]:
        limits = {"--min-share": self.min_share, "--max-partitions": self.max_partitions}
        return [f"{flag}={limit}" for flag, limit in limits.items() if limit is not None]

    def fault(self, placed: Mapping[str, Any]) -> str | None:
        count, taking = partitions_of(placed), f"It takes {describe_share(placed)}"
        if self.min_share is not None and share(placed) < self.min_share:
            return f"{taking}, which is below --min-share {self.min_share:g}."
        # Taking nothing makes no partitions, and is not what the limit is for.
        if self.max_partitions is not None and not 0 < (count or 0) <= self.max_partitions:
            return f"{taking}, and --max-partitions asks for 1 to {self.max_partitions}."
        return None


def share(placed: Mapping[str, Any]) -> float:
    """Of a model that was folded to constants, nothing reaches the accelerator."""
    taken, total = nodes_taken(placed)
    return taken / total if total else 0.0
