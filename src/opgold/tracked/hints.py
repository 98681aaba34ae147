"""Names the tracked reports that may touch a user's model on a release. No verdict rests on this."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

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


@dataclass(frozen=True)
class Hint:
    failure: Tracked
    closeness: float | None  # the share of the report's attributes and wiring that the model has; None if not compared
    fix: str


def after_failure(test: Test, result: Result) -> list[str]:
    if test.may_skip or result.verdict.green or not result.outcome.blames_runtime:
        return []
    return _block(f"that may touch {test.id} on {result.target}", [*_hints(test, result).values()])


def before_upgrade(baseline: tuple[Test, Result], candidate: tuple[Test, Result]) -> list[str]:
    (_, old), (test, new) = baseline, candidate
    if test.may_skip or not (old.version and new.version):
        return []
    before, after = _hints(*baseline), _hints(*candidate)
    return [
        *_block(f"that the change to {new.target} may bring to {test.id}", _only_in(after, before)),
        *_block("that may touch it on both sides", [hint for source, hint in after.items() if source in before]),
        *_block(f"that it leaves behind with {old.target}", _only_in(before, after)),
    ]


def _only_in(these: dict[str, Hint], others: dict[str, Hint]) -> list[Hint]:
    return [hint for source, hint in these.items() if source not in others]


def _hints(test: Test, result: Result) -> dict[str, Hint]:
    """By report. Behind a converter, the runtime has reports of its own."""
    releases = [(result.runtime, result.version)]
    releases += [(result.ran_on["runtime"], result.ran_on["version"])] if result.ran_on else []
    found = [
        hint for name, version in releases for hint in _on(test, Runtime.parse(name), parse_version(version or ""))
    ]
    return {hint.failure.source: hint for hint in sorted(found, key=lambda hint: hint.closeness or 0)}


def _on(test: Test, runtime: Runtime, version: Version | None) -> Iterator[Hint]:
    reports: dict[str, list[Tracked]] = defaultdict(list)
    for failure in read_index():
        if _concerns(failure, runtime):
            reports[failure.source].append(failure)
    if not (reports and version):
        return
    version = Version(version.base_version)  # a source build counts as the release that it leads to
    try:
        outline = outline_of(test.read(), runtime, test.case.options)
    except OpgoldError:  # its own result has said what is wrong with the file
        return
    for failures in reports.values():
        alike = [each for each in failures if _fits(each.outline, outline)]
        for failure in alike:
            if version in SpecifierSet(failure.releases):
                yield Hint(failure, _closeness(failure.outline, outline), _fix(alike, version))


def _concerns(failure: Tracked, runtime: Runtime) -> bool:
    """An accelerator gets its graph from the same optimiser, and falls back to the same kernels."""
    if failure.runtime != runtime.name:
        return False
    same_package = runtime.spec is Runtime(runtime.name).spec
    return runtime.variant in failure.variants or ("" in failure.variants and same_package)


def _fits(report: Outline, model: Outline) -> bool:
    """Whether the model has each of the report's operators, on like types. What cannot be compared may fit."""
    name = _shared(report, model)
    return name is None or all(_like(wanted, model[name]) for wanted in report[name])


def _closeness(report: Outline, model: Outline) -> float | None:
    if (name := _shared(report, model)) is None:
        return None
    shared = sum(max(len(want.traits & each.traits) for each in _like(want, model[name])) for want in report[name])
    asked = sum(len(want.traits) for want in report[name])
    return shared / asked if asked else 1.0


def _shared(report: Outline, model: Outline) -> str | None:
    return next((name for name in report if name in model), None)


def _like(wanted: Operation, operations: frozenset[Operation]) -> list[Operation]:
    return [
        each
        for each in operations
        if each.operator == wanted.operator
        and (not each.types or all(each.types & _STANDS_FOR.get(name, {name}) for name in wanted.types))
    ]


def _fix(failures: Sequence[Tracked], version: Version) -> str:
    """A bug that only changes its symptom in a later release is not fixed there."""
    ranges = [SpecifierSet(each.releases) for each in failures]
    bounds = sorted(
        (Version(each.version), each.operator)
        for specifiers in ranges
        for each in specifiers
        if "*" not in each.version
    )
    for bound, operator in bounds:
        if operator == "<" and bound > version and not any(bound in each for each in ranges):
            return f"Fixed in {bound}"
        if operator in ("<=", "==") and bound >= version and not any(f"{bound}.1" in each for each in ranges):
            return f"Fixed after {bound}"
    return "No fix is known"


def _block(which: str, hints: list[Hint]) -> list[str]:
    if not hints:
        return []
    lines = [f"Hint: tracked reports {which}, going only by its operators and types:"]
    for hint in sorted(hints, key=lambda each: (-(each.closeness or 0), each.failure.source)):
        failure = hint.failure
        remarks = [hint.fix, *([f"only on {failure.only}"] if failure.only else [])]
        remarks += ["operators not compared"] if hint.closeness is None else []
        source = failure.source if "://" in failure.source else f"not reported upstream; opgold's {failure.source}"
        lines += [f"  - {failure.title} [{hint.closeness}]", f"    {', '.join(remarks)}: {source}"]
    return lines
