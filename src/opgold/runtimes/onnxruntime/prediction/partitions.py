"""Groups the nodes that a provider accepts, as ONNX Runtime does for one that compiles."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

from opgold.runtimes.onnxruntime.prediction.graph import Node


@dataclass(frozen=True, eq=False)
class Unit:
    """Nodes that are taken or left together."""

    node: Node
    members: Sequence[Node]
    objection: str | None


def partitions(units: Sequence[Unit]) -> list[list[Unit]]:
    """A partition grows, connected or not, until all that is ready is a refused unit which waits for its results."""
    unit_of = {member: unit for unit in units for member in unit.members}
    waiting: dict[Unit, int] = {}
    followers: dict[Unit, list[Unit]] = {unit: [] for unit in units}
    for unit in units:
        sources = {unit_of[value.producer] for node in unit.members for value in node.reads if value.producer} - {unit}
        waiting[unit] = len(sources)
        for source in sources:
            followers[source].append(unit)

    groups = []
    ready = deque(unit for unit in units if not waiting[unit])
    while ready:
        group: list[Unit] = []
        border: set[Unit] = set()
        later: deque[Unit] = deque()
        while ready:
            unit = ready.popleft()
            if unit.objection and unit in border:
                later.append(unit)
                continue
            if not unit.objection:
                group.append(unit)
                border.update(followers[unit])
            for follower in followers[unit]:
                waiting[follower] -= 1
                if not waiting[follower]:
                    ready.append(follower)
        groups += [group] if group else []
        ready = later
    return groups
