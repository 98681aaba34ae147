"""Turns a sweep's points into strips of releases, and into corrections for a suite's known ranges."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import fields
from itertools import groupby
from typing import Any

from opgold.engine.results import Result
from opgold.engine.timing import cost_of, describe
from opgold.suite.advice import known_for
from opgold.suite.budgets import Cost
from opgold.suite.known import Known
from opgold.suite.outcomes import Outcome, Verdict
from opgold.suite.target import Runtime, parse_version
from opgold.triage.differences import BLAMES_NEITHER, first_difference
from opgold.triage.pace import improved
from opgold.triage.sweep import Point

_DISAGREE = (Verdict.FIXED, Verdict.CHANGED, Verdict.REGRESSED)


def by_case(points: Sequence[Point]) -> list[list[Point]]:
    """The points of each case, variant and device, oldest release first."""
    groups: dict[object, list[Point]] = defaultdict(list)
    for point in points:
        groups[point.result.case, point.result.runtime, point.result.device].append(point)
    return [sorted(group, key=lambda point: point.release) for group in groups.values()]


def strip(points: Sequence[Point]) -> str:
    """Such as "ok 1.15.0 to 1.16.3, wrong 1.17.0 to 1.31.1, ok 1.32.0"."""
    groups = {point.release: name for name, group in by_outputs(points).items() for point in group}
    groups |= {point.release: "slow" for point in points if point.result.outcome == Outcome.SLOW}
    words = groupby(points, lambda point: groups.get(point.release) or _word(point.result))
    runs = [(word, [point.release for point in run]) for word, run in words]
    return ", ".join(f"{word} {run[0]}" + (f" to {run[-1]}" if len(run) > 1 else "") for word, run in runs)


def by_outputs(points: Sequence[Point]) -> dict[str, list[Point]]:
    """The releases that ran with no golden, in groups whose outputs agree with those of the group's oldest."""
    groups: dict[str, list[Point]] = {}
    for point in (each for each in points if each.unjudged):
        agreeing = (name for name, group in groups.items() if not _difference(group[0], point))
        groups.setdefault(next(agreeing, f"outputs #{len(groups) + 1}"), []).append(point)
    return groups


def differences(points: Sequence[Point]) -> list[str]:
    """How each group of `by_outputs` departs from the first."""
    groups = [(name, group[0]) for name, group in by_outputs(points).items()]
    lines = [f"{name} against {groups[0][0]}: {_difference(groups[0][1], point)}" for name, point in groups[1:]]
    return [*lines, BLAMES_NEITHER] if lines else []


def paces(points: Sequence[Point]) -> list[str]:
    """A line for each stretch of timed releases that are not level with the best before them, with its first."""
    lines = []
    for cost in Cost:
        stretches: list[list[tuple[Point, dict[str, Any]]]] = []
        for point in (each for each in points if each.paced and each.result.timing):
            entry = next((each for each in point.result.timing if cost_of(each) == cost), {"conclusion": "within"})
            if not (stretches and _alike(stretches[-1][0][1], entry)):
                stretches.append([])
            stretches[-1].append((point, entry))
        for stretch in stretches:
            (first, entry), last = stretch[0], stretch[-1][0]
            if entry["conclusion"] != "within" or improved(entry):
                span = f"{first.release}" + ("" if last is first else f" to {last.release}")
                lines.append(f"{span}: {describe({**entry, 'conclusion': 'better'} if improved(entry) else entry)}")
    return lines


def _alike(first: dict[str, Any], later: dict[str, Any]) -> bool:
    if first["conclusion"] != later["conclusion"] or improved(first) or improved(later):
        return False
    return first["conclusion"] != "slow" or bool(
        later["low"] <= first["high"] * first["limit"] and first["low"] <= later["high"] * first["limit"]
    )


def _difference(first: Point, other: Point) -> str | None:
    return first_difference(first.unjudged, other.unjudged)


def _word(result: Result) -> str:
    if result.predates:
        return "predates the opset"
    if (result.outcome, result.verdict) == (Outcome.OK, Verdict.KNOWN):
        return "not seen this time"
    if (result.outcome, result.verdict) == (Outcome.OK, Verdict.SKIPPED) and result.timing:
        return "inconclusive"
    return "not run" if result.outcome == Outcome.UNAVAILABLE else str(result.outcome)


def corrections(points: Sequence[Point]) -> list[str]:
    """Lines to remove (-) and add (+), so that the case's known failures are what the sweep saw."""
    ran = [point for point in points if point.result.ran and point.setting]
    if not ran or not ran[0].test.has_source or not any(point.result.verdict in _DISAGREE for point in ran):
        return []
    if any(point.overruled or point.paced for point in ran):  # the verdicts then do not tell what the suite should say
        return []
    known = [entry for entry in ran[0].test.case.known if any(p.setting and entry.concerns(p.setting) for p in ran)]
    causes = [_cause(point, known) for point in ran]
    lines = []
    for cause in dict.fromkeys([*range(len(known)), *filter(None, causes)]):
        seen = [each == cause for each in causes]
        if isinstance(cause, str):
            lines += [f"+ {cause.replace('RANGE', text, 1)}" for text in _ranges(ran, seen, None)]
        elif seen != [_covers(known[cause], point) for point in ran]:
            entry = known[cause]
            lines.append(f"- {_source(entry, entry.releases)}")
            lines += [f"+ {_source(entry, text)}" for text in _ranges(ran, seen, entry)]
    return lines


def _covers(entry: Known | None, point: Point) -> bool:
    return entry is not None and point.setting is not None and entry.applies(point.setting)


def _cause(point: Point, known: list[Known]) -> int | str | None:
    """Which known failure this is, else the source of a new one, or None if it is right."""
    result = point.result
    if result.verdict in (Verdict.PASS, Verdict.FIXED):
        return None
    if result.outcome == Outcome.OK:  # too few runs to clear a failure that shows only sometimes
        return next((index for index, entry in enumerate(known) if entry.rate and _covers(entry, point)), None)
    matching = [index for index, entry in enumerate(known) if entry.matches(result.seen)]
    if matching:
        return max(matching, key=lambda index: _covers(known[index], point))
    return known_for(result.seen, "RANGE")


def _ranges(ran: list[Point], seen: list[bool], old: Known | None) -> list[str]:
    """A range for each stretch of failures. What the old range said beyond the ends of the sweep is kept."""
    name = Runtime.parse(ran[0].result.runtime).label if old is None else old.range.runtime.label
    specifiers = [*old.range.specifiers] if old else []
    lower = [str(each) for each in specifiers if each.operator.startswith(">")]
    upper = [str(each) for each in specifiers if each.operator.startswith("<")]
    # Stretches of the old range that lie outside the sweep, and that the sweep cannot have disproved.
    before = _covers(old, ran[0]) and not any(parse_version(each.version) == ran[0].release for each in specifiers)
    after = _covers(old, ran[-1])
    marks = [before, *seen, after and (seen[-1] or bool(upper))]
    ranges = []
    for failing, run in groupby(range(len(marks)), marks.__getitem__):
        if failing:
            indices = list(run)
            first, last = indices[0] - 1, indices[-1] - 1
            start = lower if first < 0 else [f">{ran[-1].release}" if first == len(ran) else f">={ran[first].release}"]
            end = upper if last == len(ran) else [f"<{ran[last + 1].release}"] if last + 1 < len(ran) else []
            ranges.append(name + ",".join([*start, *end]))
    return ranges


def _source(entry: Known, releases: str) -> str:
    arguments = [json.dumps(releases)]
    for each in fields(entry)[1:]:
        if (value := getattr(entry, each.name)) != each.default:
            text = "..." if each.name == "requires" else str(value) if each.name == "observed" else json.dumps(value)
            arguments.append(f"{each.name}={text}")
    return f"Known({', '.join(arguments)})"
