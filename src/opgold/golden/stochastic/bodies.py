"""If, Loop, Scan and SequenceMap on sampled values, so that the nodes of their bodies round as any others do."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from onnx import GraphProto, NodeProto

from opgold.formats.onnx.graphs import attribute
from opgold.golden.stochastic.carrying import carried, is_numeric, with_ranges
from opgold.golden.stochastic.sampled import SAMPLES, Mark, Sampled, like

Body = Callable[[GraphProto, list[Sampled]], list[Sampled]]  # evaluates a subgraph of the node on these inputs


def _if(node: NodeProto, inputs: list[Any], run: Body) -> list[Sampled] | None:
    (condition,), branches = inputs, ["else_branch", "then_branch"]
    taken = bool(condition.exact.item())
    results = run(attribute(node, branches[taken]), [])
    if not any(tipped := _tipped(condition)):
        return results
    others = run(attribute(node, branches[not taken]), [])
    return [_one_of(result, other, tipped) for result, other in zip(results, others, strict=True)]


def _one_of(result: Sampled, other: Sampled, tipped: list[bool]) -> Sampled:
    marks = result.marks | other.marks | Mark.CLOSE_CALL
    if not is_numeric(result.exact) or np.shape(result.exact) != np.shape(other.exact):
        return replace(result, marks=marks | Mark.RESHAPED)
    samples = tuple((other if flip else result).sample(index) for index, flip in enumerate(tipped))
    return replace(result, samples=samples, ranges=result.around() + other.around(), marks=marks)


def _loop(node: NodeProto, inputs: list[Any], run: Body) -> list[Sampled] | None:
    trips, going, *state = [*inputs, None][: max(len(inputs), 2)]
    going, marks = going or Sampled(np.array(True)), Mark.NONE
    rows: list[list[Sampled]] = []
    while going.exact.item() and (trips is None or len(rows) < trips.exact.item()):
        going, *results = run(attribute(node, "body"), [Sampled(np.array(len(rows), np.int64)), going, *state])
        state = results[: len(state)]
        rows.append(results[len(state) :])
        marks |= Mark.RESHAPED if any(_tipped(going)) else Mark.NONE
    results = [*state, *(_stacked(list(column), 0) for column in zip(*rows, strict=True))]
    return [replace(each, marks=each.marks | marks) for each in results] if rows else None


def _scan(node: NodeProto, inputs: list[Any], run: Body) -> list[Sampled] | None:
    kept = len(inputs) - attribute(node, "num_scan_inputs")
    state, rows = inputs[:kept], []

    def settings(side: str, count: int) -> Any:
        lists = (attribute(node, f"scan_{side}_{what}") or [0] * count for what in ("axes", "directions"))
        return zip(*lists, strict=True)

    scanned = list(zip(inputs[kept:], settings("input", len(inputs) - kept), strict=True))
    for trip in range(inputs[kept].exact.shape[scanned[0][1][0]]):
        items = [_item(value, ~trip if backwards else trip, axis) for value, (axis, backwards) in scanned]
        results = run(attribute(node, "body"), [*state, *items])
        state = results[:kept]
        rows.append(results[kept:])
    if not rows:
        return None
    columns = zip(zip(*rows, strict=True), settings("output", len(rows[0])), strict=True)
    return [*state, *(_stacked(list(column[:: -1 if backwards else 1]), axis) for column, (axis, backwards) in columns)]


def _sequence_map(node: NodeProto, inputs: list[Any], run: Body) -> list[Sampled] | None:
    rows = [
        run(attribute(node, "body"), [_item(each, at) if isinstance(each.exact, list) else each for each in inputs])
        for at in range(len(inputs[0].exact))
    ]
    return [_moved(lambda *items: list(items), list(column)) for column in zip(*rows, strict=True)] or None


def _tipped(condition: Sampled) -> list[bool]:
    return [bool(condition.sample(index).item() != condition.exact.item()) for index in range(SAMPLES)]


def _item(value: Sampled, index: int, axis: int = 0) -> Sampled:
    return _moved(lambda x: x[index] if isinstance(x, list) else np.moveaxis(x, axis, 0)[index, ...], [value])


def _stacked(values: list[Sampled], axis: int) -> Sampled:
    return _moved(lambda *items: like(items[0], np.stack(items, axis)), values)


def _moved(function: Callable[..., Any], inputs: list[Sampled]) -> Sampled:
    def operation(values: list[Any]) -> list[Any]:
        return [function(*values)]

    return with_ranges(carried(operation, inputs), operation, inputs)[0]


# Each gives None if its body never ran.
CONTROL_FLOW = {"If": _if, "Loop": _loop, "Scan": _scan, "SequenceMap": _sequence_map}
