"""Each known failure of the suites: its report, its releases, and the operations of the model that shows it."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from opgold import formats
from opgold.errors import Unconvertible
from opgold.formats import Operation
from opgold.sources.tests import Test, TestData
from opgold.suite.case import Refusal
from opgold.suite.known import Known, one_or_many
from opgold.suite.target import Runtime
from opgold.worker.job import Artifact

INDEX = Path(__file__).with_name("reports.json")
# A suite puts these around its bug, to feed it or to show it. A user's model has others there.
_BYSTANDERS = ("Identity", "Neg", "Relu", "Reciprocal", "Exp", "Log", "Sqrt", "Dropout")

Outline = dict[str, frozenset[Operation]]  # a model's operations, by the vocabulary that names them


@dataclass(frozen=True)
class Tracked:
    """One case's failure on one range of releases."""

    source: str  # the report's address, or the suite's path if nobody has reported it
    title: str
    runtime: str
    variants: list[str]
    releases: str  # `packaging` specifiers
    outcome: str
    stage: str | None
    mismatches: list[str]  # their kinds; empty for any
    messages: list[str]  # the failure contains one of these
    only: str  # the devices or the condition that it is limited to
    outline: Outline  # empty if only PyTorch could read the model, or if its operators play no part


def outline_of(model: Artifact) -> Outline:
    own = formats.find_format(model.format)
    return {own.vocabulary: frozenset(own.operations(model))} if own.vocabulary else {}


def lowered_outline(data: TestData, runtime: Runtime, options: Mapping[str, Any]) -> Outline:
    """Of the model as this runtime gets it."""
    try:
        return outline_of(formats.convert(data.model, runtime.spec.formats, data.inputs, options))
    except Unconvertible:
        return {}


def index_text(tests: Iterable[Test]) -> str:
    """A line for each failure, so that a new suite is a small change."""
    lines = sorted({json.dumps(entry, ensure_ascii=False) for test in tests for entry in _entries(test)})
    return "[\n" + ",\n".join(lines) + "\n]\n"


@cache
def read_index() -> list[Tracked]:
    return [
        Tracked(**entry | {"outline": {name: _operations(rows) for name, rows in entry["outline"].items()}})
        for entry in json.loads(INDEX.read_text(encoding="utf-8"))
    ]


def _operations(rows: list[Any]) -> frozenset[Operation]:
    return frozenset(Operation(operator, *map(frozenset, sets)) for operator, *sets in rows)


def _entries(test: Test) -> Iterator[dict[str, Any]]:
    if isinstance(test.case.expected, Refusal):  # an invalid model says nothing of a user's
        return
    for known in test.case.known:
        runtime = known.range.runtime
        outline: Outline = {}
        if not (test.format and test.format.own_oracle):
            outline = outline_of((data := test.read()).model) | lowered_outline(data, runtime, test.case.options)
        yield {
            "source": test.issue or test.id.partition("::")[0],
            "title": test.title,
            "runtime": runtime.name,
            "variants": [runtime.variant, *one_or_many(known.also)],
            "releases": ",".join(sorted(map(str, known.range.specifiers))),
            "outcome": known.outcome,
            "stage": known.stage,
            "mismatches": one_or_many(known.mismatch),
            "messages": one_or_many(known.message),
            "only": _limits(known, test),
            "outline": {
                name: sorted((operator, *map(sorted, sets)) for operator, *sets in needed)
                for name, operations in outline.items()
                if (needed := _needed(operations, test.title))
            },
        }


def _needed(operations: frozenset[Operation], title: str) -> frozenset[Operation]:
    """Without the bystanders that the title does not name as the cause. What follows its "so" is the effect."""
    cause = title.lower().partition(", so ")[0]
    idle = {name for name in _BYSTANDERS if name.lower() not in cause}
    edges = {f"after {name}" for name in idle}
    return frozenset(each._replace(traits=each.traits - edges) for each in operations if each.operator not in idle)


def _limits(known: Known, test: Test) -> str:
    places = [" or ".join(one_or_many(each)) for each in (known.device, known.arch) if each]
    conditions = [each.what for each in (known.requires, test.case.requires) if each]
    return "; ".join([*places, *conditions])
