"""Names the tracked reports that may touch a user's model on a release. No verdict rests on this."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from opgold.engine.results import Result
from opgold.errors import OpgoldError
from opgold.formats import Operation
from opgold.sources.tests import Test
from opgold.suite.target import Runtime, parse_version
from opgold.tracked.index import Outline, Tracked, outline_of, read_index

# A suite's author picks float32, or a sign for 8 bits, when the type plays no part in the bug.
_STANDS_FOR = {
    "float32": {"float32", "float16", "bfloat16", "float64"},
    "int8": {"int8", "uint8"},
    "uint8": {"int8", "uint8"},
}
_WITH_TITLES = 6  # the rest get a line each


@dataclass(frozen=True)
class _Hint:
    failure: Tracked
    fix: str
    compared: bool  # by its operators
    likeness: tuple[bool, bool, float, int]  # to order hints by


def after_failure(test: Test, result: Result) -> list[str]:
    if test.may_skip or result.verdict.green or not result.outcome.blames_runtime:
        return []
    return _block(f"that may touch {test.id} on {result.target}", _hints(test, result))


def before_upgrade(baseline: tuple[Test, Result], candidate: tuple[Test, Result]) -> list[str]:
    (_, old), (test, new) = baseline, candidate
    if test.may_skip or not (old.version and new.version):
        return []
    before, after = _hints(*baseline), _hints(*candidate)
    both = before.keys() & after.keys()
    groups = {
        f"that may touch {test.id} on {new.target}, and not before": {key: after[key] for key in after.keys() - both},
        "that may touch it on both sides": {key: after[key] for key in both},
        f"that it may leave behind on {old.target}": {key: before[key] for key in before.keys() - both},
    }
    return [line for which, hints in groups.items() for line in _block(which, hints)]


def _hints(test: Test, result: Result) -> dict[str, _Hint]:
    """The likest failure of each report. Behind a converter, the runtime has reports of its own."""
    releases = [(result.runtime, result.version)]
    releases += [(result.ran_on["runtime"], result.ran_on["version"])] if result.ran_on else []
    found = [
        hint
        for name, release in releases
        if (version := parse_version(release or ""))
        # A source build counts as the release that it leads to.
        for hint in _on(Runtime.parse(name), Version(version.base_version), test, result)
    ]
    return {hint.failure.source: hint for hint in sorted(found, key=lambda hint: hint.likeness)}


def _on(runtime: Runtime, version: Version, test: Test, result: Result) -> Iterator[_Hint]:
    if not (concerning := [each for each in read_index() if _concerns(each, runtime)]):
        return
    try:
        model = outline_of(test.read(), runtime, test.case.options)
    except OpgoldError:  # its own result has said what is wrong with the file
        return
    fitting = [each for each in concerning if all(like for _, like in _counterparts(each.outline, model))]
    for failure in fitting:
        if version in SpecifierSet(failure.releases):
            pairs = _counterparts(failure.outline, model)
            asked = sum(len(wanted.traits) for wanted, _ in pairs)
            shared = sum(max(len(wanted.traits & each.traits) for each in like) for wanted, like in pairs)
            same_words = any(text in result.message for text in failure.messages)
            likeness = (same_words, failure.outcome == result.outcome, shared / asked if asked else 1.0, len(pairs))
            fix = _fix([each.releases for each in fitting if each.source == failure.source], version)
            yield _Hint(failure, fix, bool(pairs), likeness)


def _concerns(failure: Tracked, runtime: Runtime) -> bool:
    """An accelerator gets its graph from the same optimiser, and falls back to the same kernels."""
    if failure.runtime != runtime.name:
        return False
    same_package = runtime.spec is Runtime(runtime.name).spec
    return runtime.variant in failure.variants or ("" in failure.variants and same_package)


def _counterparts(report: Outline, model: Outline) -> list[tuple[Operation, list[Operation]]]:
    """Each of the report's operations, with the model's that are like it. Empty if they share no vocabulary."""
    name = next((name for name in report if name in model), "")
    return [(wanted, [each for each in model[name] if _is_like(each, wanted)]) for wanted in report.get(name, ())]


def _is_like(operation: Operation, wanted: Operation) -> bool:
    if operation.operator != wanted.operator or not operation.modes >= wanted.modes:
        return False
    return not operation.types or all(operation.types & _STANDS_FOR.get(name, {name}) for name in wanted.types)


def _fix(releases: Sequence[str], version: Version) -> str:
    """A bug that only changes its symptom in a later release is not fixed there."""
    ranges = [*map(SpecifierSet, releases)]
    bounds = sorted((at, each.operator) for each in chain(*ranges) if (at := parse_version(each.version)))
    for bound, operator in bounds:
        if operator == "<" and bound > version and not any(bound in each for each in ranges):
            return f"Fixed in {bound}"
        if operator in ("<=", "==") and bound >= version and not any(f"{bound}.0.0.1" in each for each in ranges):
            return f"Fixed after {bound}"
    return "No fix is known"


def _block(which: str, hints: dict[str, _Hint]) -> list[str]:
    lines = [f"Hint: tracked reports {which}. They are matched by operators and types, not confirmed."] if hints else []
    ordered = sorted(hints.values(), key=lambda each: (each.likeness, each.failure.source), reverse=True)
    for rank, hint in enumerate(ordered):
        failure = hint.failure
        remarks = [hint.fix, failure.only and f"only on {failure.only}"]
        remarks += [] if hint.compared else ["operators not compared"]
        source = failure.source if "://" in failure.source else f"no upstream report, but opgold's {failure.source}"
        line = f"{', '.join(filter(None, remarks))}: {source}"
        lines += [f"  - {failure.title}", f"    {line}"] if rank < _WITH_TITLES else [f"  - {line}"]
    return lines
