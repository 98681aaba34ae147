"""Names the tracked reports that may touch a user's model on a release. No verdict rests on this."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from opgold.engine.results import Result
from opgold.sources.tests import Test
from opgold.suite.target import Runtime, parse_version
from opgold.tracked.index import Outline, Tracked, lowered_outline, outline_of, read_index
from opgold.tracked.matching import Likeness, likeness, may_explain, ruled_out

_WITH_TITLES = 6  # the rest get a line each


@dataclass(frozen=True)
class _Hint:
    failure: Tracked
    fix: str
    likeness: Likeness


def after_failure(test: Test, result: Result) -> list[str]:
    if test.may_skip or result.verdict.green or not result.outcome.blames_runtime:
        return []
    hints = [each for each in _hints(test, result) if may_explain(each.failure, result)]
    return _block(f"that may touch {test.id} on {result.target}", hints)


def before_upgrade(baseline: tuple[Test, Result], candidate: tuple[Test, Result]) -> list[str]:
    (_, old), (test, new) = baseline, candidate
    if test.may_skip or not (old.version and new.version):
        return []
    before, after = [*_hints(*baseline)], [*_hints(*candidate)]
    both = {each.failure.source for each in before} & {each.failure.source for each in after}
    groups = {
        f"that may touch {test.id} on {new.target}, and not before": (after, False),
        "that may touch it on both sides": (after, True),
        f"that it may leave behind on {old.target}": (before, False),
    }
    return [
        line
        for which, (hints, shared) in groups.items()
        for line in _block(which, [each for each in hints if (each.failure.source in both) == shared])
    ]


def _hints(test: Test, result: Result) -> Iterator[_Hint]:
    """The runtime behind a converter or beneath a plugin has reports and releases of its own."""
    own = Runtime.parse(result.runtime)
    yield from _on(own, result.version, "", test, result)
    if result.ran_on:
        runner = Runtime.parse(result.ran_on["runtime"])
        yield from _on(runner, result.ran_on["version"], f"{runner.name} ", test, result)
    elif isinstance(beneath := result.environment.get(own.name), str) and own.spec is not Runtime(own.name).spec:
        yield from _on(Runtime(own.name), beneath, f"{own.name} ", test, result)


def _on(runtime: Runtime, release: str | None, whose: str, test: Test, result: Result) -> Iterator[_Hint]:
    if not (parsed := parse_version(release or "")):
        return
    version = Version(parsed.base_version)  # a source build counts as the release that it leads to
    variants = {runtime.variant, *runtime.spec.shares_bugs.get(runtime.variant, ())}
    concerning = [each for each in read_index() if each.runtime == runtime.name and variants & {*each.variants}]
    if not (in_range := [each for each in concerning if version in SpecifierSet(each.releases)]):
        return
    model = _outline(test, runtime, in_range)
    fitting = [(each, like) for each in concerning if (like := likeness(each, model, result))]
    for failure, like in fitting:
        if failure in in_range and not ruled_out(failure, result):
            own = [each.releases for each, _ in fitting if each.source == failure.source]
            yield _Hint(failure, _fix(own, version, whose), like)


def _outline(test: Test, runtime: Runtime, failures: Sequence[Tracked]) -> Outline:
    """Lowering a large model is slow, so that is done only for a report that is written in the runtime's own terms."""
    if not (written := [each.outline.keys() for each in failures if each.outline]):
        return {}
    model: Outline = {}
    # A model that fails may be damaged in any way. Its own result says how, and its message can still be matched.
    with suppress(Exception):
        model = outline_of((data := test.read()).model)
        if not all(names & model.keys() for names in written):
            model |= lowered_outline(data, runtime, test.case.options)
    return model


def _fix(releases: Sequence[str], version: Version, whose: str) -> str:
    """A bug that only changes its symptom in a later release is not fixed there."""
    ranges = [*map(SpecifierSet, releases)]
    bounds = sorted((at, each.operator) for each in chain(*ranges) if (at := parse_version(each.version)))
    for bound, operator in bounds:
        if operator == "<" and bound > version and not any(bound in each for each in ranges):
            return f"Fixed in {whose}{bound}"
        if operator in ("<=", "==") and bound >= version and not any(f"{bound}.0.0.1" in each for each in ranges):
            return f"Fixed after {whose}{bound}"
    return ""


def _block(which: str, hints: Sequence[_Hint]) -> list[str]:
    lines = [f"Hint: tracked reports {which}. They are matched by operators and types, not confirmed."] if hints else []
    likest: dict[str, _Hint] = {}
    for hint in sorted(hints, key=lambda each: (each.likeness, each.failure.source), reverse=True):
        likest.setdefault(hint.failure.source, hint)
    for rank, hint in enumerate(likest.values()):
        line = _line(hint)
        lines += [f"  - {hint.failure.title}", f"    {line}"] if rank < _WITH_TITLES else [f"  - {line}"]
    return lines


def _line(hint: _Hint) -> str:
    failure = hint.failure
    # A condition may be on another package's release, which then is the cure.
    remarks = [hint.fix or "No release is known to fix it"] if hint.fix or not failure.only else []
    remarks += [f"{'only' if remarks else 'Only'} on {failure.only}"] if failure.only else []
    if not hint.likeness.same_operators:
        remarks += ["matched by its message" if hint.likeness.same_words else "operators not compared"]
    source = failure.source if "://" in failure.source else f"no upstream report, but opgold's {failure.source}"
    return f"{', '.join(remarks)}: {source}"
