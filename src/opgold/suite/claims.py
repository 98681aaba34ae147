"""Which results hold a report's claim, written into each record so that a status can be had from records alone.

A claim has **parts**: one case or check on one runtime, in one kind of setting. A record says how many parts its
suite's claim has and which of them it holds, so a part that has no record at all is seen to be missing.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from opgold.errors import BadInput, unknown_name
from opgold.suite.budgets import Budget, Relative
from opgold.suite.case import Claim, Suite
from opgold.suite.known import Known, one_or_many
from opgold.suite.outcomes import Outcome
from opgold.suite.target import Runtime, Setting, applies

ANY_RUNTIME = "*"


@dataclass(frozen=True, eq=False)
class Check:
    """A case or a test function, as far as claims go."""

    name: str
    known: Sequence[Known] = ()
    runtimes: Sequence[str] = ()
    budgets: Sequence[Budget] = ()
    issue: str | None = None  # if it cites another than its suite does
    variants: int = 1  # of a parametrised check


@dataclass(frozen=True)
class _Part:
    runtime: str  # a label, ANY_RUNTIME, or "NAME:*" for any variant
    where: str = ""
    fits: Callable[[Setting], bool] = lambda _: True
    also: tuple[str, ...] = ()  # runtimes that show the same, and can stand in

    @property
    def key(self) -> str:
        """As records name it: the runtime, then a space and the setting if it needs one."""
        return f"{self.runtime} {self.where}".strip()

    def takes(self, label: str) -> bool:
        return self.runtime in patterns_for(label) or label in self.also


@dataclass(frozen=True)
class _Plan:
    checks: dict[str, Check]
    parts: dict[str, list[_Part]]  # by the name of the case or check
    counts: dict[str, int]  # of the parts, by their key
    one_per_runtime: list[_Part]
    claim: Claim | None


def claim_field(
    suite: Suite, checks: Sequence[Check], name: str, runtime_label: str, setting: Setting | None
) -> dict[str, Any] | None:
    """The `claim` of one result. `setting` is None if the target was never reached.

    `checks` are all the test functions of the suite's file, selected or not.
    `name` may end in its parameters, as in "test_x[conv]".
    """
    plans = _plans(suite, tuple(checks))
    base = name.partition("[")[0]
    plan = next((plan for plan in plans if base in plan.checks), None)
    if plan is None:
        return None
    check = plan.checks[base]
    held = [part for part in plan.parts.get(base, ()) if setting and part.takes(runtime_label) and part.fits(setting)]
    fields = {
        "parts": plan.counts,
        "holds": [part.key for part in held],
        "timed": bool(setting and held and _needs_timing(check, setting)),
        "aside": not any(part.takes(runtime_label) for part in plan.one_per_runtime),
        "also_in": plan.claim and [*plan.claim.also_in],
    }
    return {key: value for key, value in fields.items() if value}


def patterns_for(label: str) -> tuple[str, ...]:
    """The ways in which a part can name this runtime."""
    return label, f"{label.partition(':')[0]}:*", ANY_RUNTIME


def validate(suite: Suite, checks: Sequence[Check]) -> None:
    """Raise `BadInput` for a claim that names what its file does not have."""
    _plans(suite, tuple(checks))


def checks_in(module: object) -> tuple[Check, ...]:
    """The test functions of a suite file, read from the marks that pytest leaves on them."""
    return tuple(_checks_under(module, "", []))


def _checks_under(owner: object, prefix: str, outer: list[Any]) -> Iterator[Check]:
    marks = [*_marks(owner), *outer]
    for name in dir(owner):
        value = getattr(owner, name) if name.startswith(("test", "Test")) else None
        if isinstance(value, type):
            yield from _checks_under(value, f"{prefix}{name}::", marks)
        elif callable(value):
            own = [*_marks(value), *marks]
            given: Mapping[str, Any] | None = next((mark.kwargs for mark in own if mark.name == "opgold"), None)
            if given is None and "opgold_target" not in getattr(getattr(value, "__code__", None), "co_varnames", ()):
                continue
            given = given or {}
            listed = given.get("known", ())
            known = [
                each for each in (listed if isinstance(listed, list | tuple) else [listed]) if isinstance(each, Known)
            ]
            values = (mark.args[1] for mark in own if mark.name == "parametrize" and mark.args[1:])
            variants = math.prod(len(each) for each in values if isinstance(each, Sized))
            yield Check(prefix + name, known, one_or_many(given.get("runtimes", ())), (), given.get("issue"), variants)


def _marks(owner: object) -> list[Any]:
    marks = getattr(owner, "pytestmark", [])
    return [*marks] if isinstance(marks, list | tuple) else [marks]


@lru_cache(maxsize=256)
def _plans(suite: Suite, checks: tuple[Check, ...]) -> list[_Plan]:
    """The suite's own, then one for each other issue that its checks cite."""
    by_issue = {suite.issue: [Check(case.name, case.known, case.runtimes, case.budgets) for case in suite.cases]}
    for check in checks:
        by_issue.setdefault(check.issue or suite.issue, []).append(check)
    return [_plan(suite, group, suite.claim if issue == suite.issue else None) for issue, group in by_issue.items()]


def _plan(suite: Suite, checks: list[Check], claim: Claim | None) -> _Plan:
    by_name = {check.name: check for check in checks}
    if claim:
        parts = _stated(claim, by_name, suite)
    else:
        parts = {check.name: _of_known_failures(check.known) for check in checks if check.known}
        parts = parts or {check.name: [*map(_Part, _runtimes(check, suite))] for check in checks}
    counts: Counter[str] = Counter()
    for name, own in parts.items():
        for part in own:
            counts[part.key] += by_name[name].variants
    distinct = {(part.runtime, part.also): part for own in parts.values() for part in own}
    return _Plan(by_name, parts, dict(counts), [*distinct.values()], claim)


def _stated(claim: Claim, checks: dict[str, Check], suite: Suite) -> dict[str, list[_Part]]:
    def fits(setting: Setting) -> bool:
        return (not claim.device or setting.device in claim.device) and applies(None, claim.requires, setting)

    for name in claim.cases:
        if name not in checks:
            raise BadInput(f"claim= does not fit the suite. {unknown_name('case or check', name, checks)}")
    where = ", ".join(filter(None, [" or ".join(claim.device), claim.requires.what if claim.requires else ""]))
    wanted, parts = [Runtime.parse(text).label for text in claim.runtime], {}
    for name in claim.cases or checks:
        own = [_Part(runtime, where, fits) for runtime in _runtimes(checks[name], suite)]
        chosen = [_Part(label, where, fits) for label in wanted if any(part.takes(label) for part in own)]
        if wanted and not chosen and claim.cases:
            raise BadInput(f"claim= names {name!r}, which never runs on {' or '.join(wanted)}. Add it to runtimes=.")
        parts[name] = chosen if wanted else own
    for label in set(wanted) - {part.runtime for own in parts.values() for part in own}:
        raise BadInput(f"claim= names {label}, on which none of its cases runs. Add it to runtimes=.")
    return parts


def _of_known_failures(known: Sequence[Known]) -> list[_Part]:
    """Failures that differ only in their releases are one part. One on another kind of device is another."""
    groups: dict[tuple[str, str], list[Known]] = {}
    for entry in known:
        where = [*one_or_many(entry.device), *one_or_many(entry.arch), entry.requires.what if entry.requires else ""]
        groups.setdefault((entry.range.runtime.label, ", ".join(filter(None, where))), []).append(entry)
    return [_known_part(runtime, where, entries) for (runtime, where), entries in groups.items()]


def _known_part(runtime: str, where: str, entries: list[Known]) -> _Part:
    also = {Runtime(entry.range.runtime.name, each).label for entry in entries for each in one_or_many(entry.also)}
    return _Part(runtime, where, lambda setting: any(entry.concerns(setting) for entry in entries), (*sorted(also),))


def _runtimes(check: Check, suite: Suite) -> list[str]:
    return _labels(tuple(check.runtimes or suite.runtimes))


@lru_cache(maxsize=256)
def _labels(named: tuple[str, ...]) -> list[str]:
    """A case that leaves the variant open runs on whichever is asked for, and one that names none on any runtime."""
    runtimes = [Runtime.parse(text) for text in named]
    names = [each.name for each in runtimes]
    labels = (
        each.label if each.chosen_variant or names.count(each.name) > 1 else f"{each.name}:*" for each in runtimes
    )
    return [*dict.fromkeys(labels)] or [ANY_RUNTIME]


def _needs_timing(check: Check, setting: Setting) -> bool:
    """A case with known failures is about those. Without any, it is also about its budgets."""
    if known := [entry for entry in check.known if entry.concerns(setting)]:
        return any(entry.outcome == Outcome.SLOW for entry in known)
    gates = (each for each in check.budgets if not (isinstance(each, Relative) and each.at_most is None))
    return any(applies(each.on, each.requires, setting) for each in gates)
