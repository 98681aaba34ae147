"""Everything that runs the oracle. Arguments and replies are plain data, so that they can cross to another process."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np
import onnx

from opgold.formats.onnx.graphs import all_nodes, read_onnx
from opgold.golden.allowance import Spread
from opgold.golden.compare import tensors_in
from opgold.golden.evaluators import narrow
from opgold.golden.oracle import OracleFailed, trace
from opgold.golden.stochastic.carrying import is_numeric
from opgold.golden.stochastic.edges import EDGES, EdgeWalk
from opgold.golden.stochastic.overflow import as_fed
from opgold.golden.stochastic.quantiser import QuantiserWalk
from opgold.golden.stochastic.sampled import Sampled, real
from opgold.golden.stochastic.walk import NoisyWalk
from opgold.golden.tolerance import Arithmetic
from opgold.golden.unknown import Unknown
from opgold.golden.walk import Walk
from opgold.worker.job import Artifact, Tensors

_HARMLESS = 1e-3  # of a value: an overflow that changes it less is lost in float16's rounding


def answer(question: str, model: Artifact, inputs: Tensors, seconds: float, **arguments: Any) -> Any:
    return _QUESTIONS[question](read_onnx(model), inputs, seconds, **arguments)


def _exact(model: onnx.ModelProto, inputs: Tensors, seconds: float) -> dict[str, Any]:
    return {
        name: {"unknown": asdict(replace(value, dtype=None))} if isinstance(value, Unknown) else {"value": value}
        for name, value in Walk(model, seconds=seconds).outputs(inputs).items()
    }


def _spread(model: onnx.ModelProto, inputs: Tensors, seconds: float, *, noisy: bool, **arithmetic: Any) -> Any:
    """For each output, the fields of a `Spread` for each of its tensors. Or why it is unknown, if a limit is why."""
    target = Arithmetic(**arithmetic)
    walk = QuantiserWalk if target.quantised else NoisyWalk
    return _spreads(walk(model, target, seconds, noisy=noisy), inputs, target)


def _edges(model: onnx.ModelProto, inputs: Tensors, seconds: float, **arithmetic: Any) -> Any:
    """The same, but `spoilt` also has the elements that rounding can make NaN or infinite."""
    target = Arithmetic(**arithmetic)
    walk = EdgeWalk(model, target, seconds)
    has_edge = any(node.op_type in EDGES for node in all_nodes(walk.model.graph))
    return _spreads(walk, inputs, target) if has_edge else {}


def _spreads(walk: NoisyWalk, inputs: Tensors, target: Arithmetic) -> dict[str, Any]:
    found: dict[str, Any] = {}
    with np.errstate(all="ignore"):
        fed = {name: as_fed(name, value, target) for name, value in inputs.items()}
        for output, value in zip(walk.model.graph.output, walk.results(walk.model.graph, fed), strict=True):
            if isinstance(value, Sampled):
                found[output.name] = [each and vars(each) for each in map(_spread_of, _tensors_of(value))]
            elif value.cause.startswith(Walk.OVER_LIMIT):
                found[output.name] = value.cause
    return found


def _tensors_of(value: Sampled) -> list[Sampled]:
    if is_numeric(value.exact):
        return [value]
    overflow = value.overflow
    forms = (value.exact, overflow.value if overflow else value.exact, *value.samples)
    return [
        Sampled(exact, tuple(samples), (), value.marks, overflow and overflow._replace(value=spoilt))
        for exact, spoilt, *samples in zip(*([each for _, each in tensors_in(form)] for form in forms), strict=True)
    ]


def _trace(model: onnx.ModelProto, inputs: Tensors, seconds: float) -> Tensors | None:
    """Every value of the main graph, or None unless all are known."""
    try:
        return trace(model, inputs)
    except OracleFailed:
        return None


def _spread_of(value: Sampled) -> Spread | None:
    if not is_numeric(value.exact):
        return None
    ranges = np.array([[real(low), real(high)] for low, high in value.around()])
    marks = [str(mark.name) for mark in value.marks]
    found = Spread(narrow(value.exact), ranges, bool(value.ranges), marks, rankings=value.rankings)
    if overflow := value.overflow:
        spoilt = np.asarray(~np.isclose(real(overflow.value), real(value.exact), _HARMLESS, 0, equal_nan=True))
        if spoilt.any():
            return replace(found, spoilt=spoilt, node=overflow.node, overflow=overflow.text)
    return found


_QUESTIONS: dict[str, Any] = {"exact": _exact, "spread": _spread, "edges": _edges, "trace": _trace}
