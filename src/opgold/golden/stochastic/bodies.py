"""If, Loop, Scan and SequenceMap on sampled values, so that the nodes of their bodies round as any others do."""

from collections.abc import Callable, Sequence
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
    trips, going = [*inputs, None][:2]
    state: list[Sampled] = inputs[2:]
    going, marks = going or Sampled(np.array(True)), Mark.NONE
    rows: list[list[Sampled]] = []
    while going.exact.item() and (trips is None or len(rows) < trips.exact.item()):
        going, *results = run(attribute(node, "body"), [Sampled(np.array(len(rows), np.int64)), going, *state])
        state = results[: len(state)]
        rows.append(results[len(state) :])
        marks |= Mark.RESHAPED if any(_tipped(going)) else Mark.NONE
    results = [*state, *map(_stacked, zip(*rows, strict=True))]
    return [replace(each, marks=each.marks | marks) for each in results] if rows else None


def _scan(node: NodeProto, inputs: list[Any], run: Body) -> list[Sampled] | None:
    """The oracle scans only forwards, along the first axis."""
    kept = len(inputs) - attribute(node, "num_scan_inputs")
    state, rows = inputs[:kept], []
    for trip in range(len(inputs[kept].exact)):
        results = run(attribute(node, "body"), [*state, *(_item(each, trip) for each in inputs[kept:])])
        state = results[:kept]
        rows.append(results[kept:])
    return [*state, *map(_stacked, zip(*rows, strict=True))] if rows else None


def _sequence_map(node: NodeProto, inputs: list[Any], run: Body) -> list[Sampled] | None:
    rows = [
        run(attribute(node, "body"), [_item(each, at) if isinstance(each.exact, list) else each for each in inputs])
        for at in range(len(inputs[0].exact))
    ]
    return [_moved(lambda *items: list(items), list(column)) for column in zip(*rows, strict=True)] or None


def _tipped(condition: Sampled) -> list[bool]:
    return [bool(condition.sample(index).item() != condition.exact.item()) for index in range(SAMPLES)]


def _item(value: Sampled, index: int) -> Sampled:
    return _moved(lambda x: x[index] if isinstance(x, list) else x[index, ...], [value])


def _stacked(values: Sequence[Sampled]) -> Sampled:
    return _moved(lambda *items: like(items[0], np.stack(items)), list(values))


def _moved(function: Callable[..., Any], inputs: list[Sampled]) -> Sampled:
    def operation(values: list[Any]) -> list[Any]:
        return [function(*values)]

    return with_ranges(carried(operation, inputs, operation([each.exact for each in inputs])), operation, inputs)[0]


# Each gives None if its body never ran.
CONTROL_FLOW = {"If": _if, "Loop": _loop, "Scan": _scan, "SequenceMap": _sequence_map}
