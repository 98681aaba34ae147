"""The table that `opgold place` prints for one model."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from opgold.engine.results import Result
from opgold.place.gate import share
from opgold.place.question import is_answer
from opgold.suite.outcomes import Outcome
from opgold.suite.placement import nodes_taken, partitions_of

_HEAD = ("Target", "Answer", "Nodes taken", "Partitions")
_MOST_REASONS, _MOST_OPERATORS, _LONGEST_MESSAGE = 10, 6, 400


def render(answers: Mapping[str, Result]) -> list[str]:
    """By the target's name. Under each row come the nodes that it leaves, by reason, and the cures."""
    rows = [_HEAD, *((name, _source(result), *_figures(result)) for name, result in answers.items())]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    head, *lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    table = [head]
    first_with: dict[tuple[str, ...], str] = {}  # chips mostly agree
    for line, (name, result) in zip(lines, answers.items(), strict=True):
        details = tuple(_details(result))
        if len(details) > 1 and first_with.setdefault(details, name) != name:
            details = (f"the same as {first_with[details]}",)
        table += [line, *(f"    {detail}" for detail in details)]
    return table


def _source(result: Result) -> str:
    release = f" {result.version}" if result.version else ""
    return f"predicted for onnxruntime{release}" if result.predicted else f"compiled by {result.runtime}{release}"


def _figures(result: Result) -> tuple[str, str]:
    if not (result.placement and is_answer(result.outcome, result.placement)):
        return f"no answer ({result.outcome})", ""
    if result.outcome == Outcome.REFUSED:
        return "the session fails", ""
    taken, total = nodes_taken(result.placement)
    percent = math.floor(round(100 * share(result.placement), 6))  # 100% only if nothing is left
    return f"{taken} of {total} ({percent}%)", str(partitions_of(result.placement))


def _details(result: Result) -> Iterator[str]:
    if result.outcome != Outcome.OK:
        message = " ".join(result.message.split())
        yield f"{result.outcome}: {message[:_LONGEST_MESSAGE]}{' [...]' if message[_LONGEST_MESSAGE:] else ''}"
    if result.placement and not nodes_taken(result.placement)[1]:
        yield "The model was folded to constants"
    yield from _left((result.placement or {}).get("left", ()))
    yield from (f"cure: {cure}" for cure in result.details.get("cures", ()))


def _left(left: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    groups: dict[str, list[Mapping[str, Any]]] = defaultdict(list)
    for node in left:
        groups[" ".join(node["reason"].split()).rstrip(".")].append(node)
    ranked = sorted(groups.items(), key=lambda group: -len(group[1]))
    shown = len(ranked) if len(ranked) <= _MOST_REASONS else _MOST_REASONS - 1
    for reason, nodes in ranked[:shown]:
        counts = Counter(node["operator"] for node in nodes)
        names = [f"{operator} ×{count}" for operator, count in counts.most_common(_MOST_OPERATORS)]
        names += [f"{len(counts) - len(names)} more"] if len(counts) > len(names) else []
        which = f"{nodes[0]['operator']} {nodes[0]['node']}" if len(nodes) == 1 else ", ".join(names)
        yield f"{len(nodes)} left: {reason} ({which})"
    if rest := ranked[shown:]:
        yield f"{sum(len(nodes) for _, nodes in rest)} left for {len(rest)} more reasons, which --results has"
