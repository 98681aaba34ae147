"""Draws the model of a seed and a number from the families' patterns."""

import random
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import helper

from opgold.errors import BadInput, Unconvertible
from opgold.formats import convert
from opgold.formats.onnx.graphs import all_nodes, names_read, onnx_artifact
from opgold.hunt.draft import DTYPES, SIGNED, Draft, Scope, Unfit, Value
from opgold.worker.job import Tensors

_OPSETS = (11, 12, 13, 13, 14, 15, 16, 17, 17, 17, 18, 18, 19, 19, 20, 21, 21, 22, 23)
_TRIES = 60  # for one model of a pattern


@dataclass(frozen=True, eq=False)
class Sample:
    name: str  # its seed, its number and its pattern
    model: onnx.ModelProto
    inputs: Tensors


class Pattern(NamedTuple):
    term: Any
    turns: int  # in each round


@cache
def patterns() -> Mapping[str, Pattern]:
    """Those of every file in families/, by "family.name"."""
    files = sorted((Path(__file__).parent / "families").glob("[!_]*.py"))
    families = {file.stem: import_module(f"opgold.hunt.families.{file.stem}") for file in files}
    return {
        f"{family}.{name}": Pattern(term, module.TURNS)
        for family, module in families.items()
        for name, term in module.PATTERNS.items()
    }


def operators_of(model: onnx.ModelProto) -> frozenset[str]:
    return frozenset(node.op_type for graph in (model.graph, *model.functions) for node in all_nodes(graph))


class Generator:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._opsets = [each for each in _OPSETS if each <= scope.newest_opset]
        self.patterns = [name for name in patterns() if scope.operators is None or self._drawn(name, name)]
        self.operators: set[str] = set()  # of the samples so far
        if not self.patterns:
            raise BadInput("No pattern consists of these operators alone. Give a model with more of ONNX's own.")

    def samples(self, seed: int) -> Iterator[Sample]:
        """Without end. The patterns take turns, and each model depends on its seed and number alone."""
        turns = [name for name in self.patterns for _ in range(patterns()[name].turns)]
        random.Random(seed).shuffle(turns)  # or a short hunt would see only the first family
        for number, pattern in enumerate(cycle(turns)):
            if sample := self._drawn(pattern, f"{seed}-{number}-{pattern}"):
                self.operators |= operators_of(sample.model)
                yield sample

    def _drawn(self, pattern: str, name: str) -> Sample | None:
        rng = random.Random(name)
        for _ in range(_TRIES):
            with suppress(Unfit, Unconvertible):
                draft = Draft(rng, rng.choice(self._opsets), self._scope)
                model = _finished(draft, patterns()[pattern].term)
                if "onnx" not in self._scope.formats:
                    convert(onnx_artifact(model), self._scope.formats, draft.inputs, {})
                return Sample(name, model, draft.inputs)
        return None


def _finished(d: Draft, pattern: Any) -> onnx.ModelProto:
    """With the bends that apply to every pattern: what reads its result and its inner values, and what surrounds it."""
    drawn = d.draw(pattern, None)
    outputs: list[Value] = []
    for term in drawn if isinstance(drawn, list | tuple) else [drawn]:
        d.dtypes = DTYPES
        result = d.draw(term, None)
        several = result if isinstance(result, tuple) else (result,)
        outputs += [d.rng.choice(several)] if d.chance(0.3) else several
    if not d.inputs or (d.scope.barred and any(each.dtype == d.scope.barred for each in d.values.values())):
        raise Unfit
    inner = [each for each in d.results if each not in outputs]
    if inner and d.chance(0.3) and not d.scope.plain:
        _interpose(d)
    # Many rewrites leave a node alone if it makes one of the graph's outputs.
    outputs = [_read(d, each) if inner and d.chance(0.5) else each for each in dict.fromkeys(outputs)]
    if inner and d.chance(0.25):
        extra = d.rng.choice(inner)
        outputs.append(_read(d, extra) if d.chance(0.4) else extra)
    read = {name for node in d.nodes for name in names_read(node)} | {each.name for each in outputs}
    if not read >= d.inputs.keys():
        raise Unfit
    for node in d.nodes if d.chance(0.5) else ():
        for at in range(len(node.output))[d.signature(node.op_type).omissible]:
            node.output[at] = node.output[at] if node.output[at] in read else ""
    if d.chance(0.03) and not d.scope.plain:
        outputs = _in_a_branch(d, outputs)
    if d.chance(0.02):
        outputs.append(d.rng.choice(d.fed))
    return d.model(outputs, symbolic=d.chance(0.15) and not d.scope.plain)


def _read(d: Draft, value: Value) -> Value:
    tensor = value.type.HasField("tensor_type")
    operator = "Neg" if value.dtype in SIGNED[:5] else "Not" if value.dtype == "bool" else "Identity"
    with suppress(Unfit):
        return d.node(operator, [value], {})[0] if tensor else value
    return value


def _interpose(d: Draft) -> None:
    """Nodes that do nothing, on some edges. The pass that removes them then runs alongside the one under test."""
    # To the tolerance rule, two Casts in a row insist on the rounding between them.
    passed_over = {"", *d.constants, *(node.output[0] for node in d.nodes if node.op_type == "Cast")}
    edges = [(node, at) for node in d.nodes for at, name in enumerate(node.input) if name not in passed_over]
    for reader, at in edges:
        if d.chance(0.5) and (value := d.values[reader.input[at]]).type.HasField("tensor_type"):
            cast = d.chance(0.75)
            with suppress(Unfit):
                attributes = {"to": value.type.tensor_type.elem_type} if cast else {}
                reader.input[at] = d.node("Cast" if cast else "Identity", [value], attributes)[0].name
                made = max((place + 1 for place, each in enumerate(d.nodes) if value.name in each.output), default=0)
                # Passes visit the nodes in order, so its place matters.
                d.nodes.insert(d.rng.choice([made, made, d.nodes.index(reader)]), d.nodes.pop())


def _in_a_branch(d: Draft, outputs: list[Value]) -> list[Value]:
    """The whole pattern in both branches of an If, where its inputs and constants belong to another graph."""
    if d.scope.operators is not None and "If" not in d.scope.operators:
        return outputs
    body = helper.make_graph(d.nodes, "body", [], [each.declared() for each in outputs])
    d.nodes, switch = [], d.tensor(np.array(d.chance(0.5)), fed=d.chance(0.6))
    return d.node("If", [switch], {"then_branch": body, "else_branch": body}, len(outputs))
