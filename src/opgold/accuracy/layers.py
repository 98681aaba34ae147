"""Measures each layer twice: the error so far, and the error that it adds alone.

Alone, a layer is fed the original's own inputs, as the shipped model would hold them, and is held against the original
layer on those very values. So its quantised kernel really runs, and a bad scale counts only against the layer whose
result it holds. A few large values can make that result look well held while the rest are lost, so a layer also answers
for what its rounding does to the layers that read it.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import EncodeError

from opgold.accuracy import probes
from opgold.accuracy.causes import Evidence, Kernels, likely_cause
from opgold.accuracy.cures import Cures
from opgold.accuracy.graph import Graph, Value, label
from opgold.accuracy.lineup import Layer, line_up, pair_values
from opgold.accuracy.runner import Runner
from opgold.files import shown, write_atomically
from opgold.formats.onnx.graphs import read_onnx
from opgold.golden.compare import Array
from opgold.golden.fidelity import Energy
from opgold.golden.tolerance import PRECISIONS
from opgold.suite.inputs import is_float
from opgold.worker.job import Artifact, Tensors

_HARMLESS_DB = 100.0  # float32's own rounding stays above it
_CLEARLY_DB = 6.0


class NoLayers(Exception):
    """Why the layers cannot be measured. The outputs' verdict stands without them."""


@dataclass
class _Measured:
    so_far: Energy = field(default_factory=Energy)
    alone: Energy | None = None
    passed_on: dict[Layer, Energy] = field(default_factory=dict)  # by the rounding of its result, to each reader
    worst: Evidence | None = None  # of one sample, so that memory does not grow

    @property
    def added_db(self) -> float | None:
        return min(each.db for each in (self.alone, *self.passed_on.values())) if self.alone else None


class Layers:
    def __init__(
        self, original: Artifact, shipped: Artifact, inputs: Mapping[str, str], runner: Runner, scratch: Path
    ) -> None:
        self._runner, self._scratch, self._path = runner, scratch, shown(Path(str(original.path)))
        self._original, self._shipped = Graph(read_onnx(original)), Graph(read_onnx(shipped))
        pairs = pair_values(self._original, self._shipped, inputs)
        self._pairs = {theirs: ours for theirs, ours in pairs.items() if ours.is_real and theirs.is_real}
        self._measured: dict[Layer, _Measured] = {}
        self._makers: dict[Value | None, Layer] = {}
        self._isolated: dict[str, tuple[object, Artifact, set[str]]] = {}  # the latest of each, by the shapes it takes
        self._kernels = Kernels()
        if not self._inner:
            raise NoLayers("no tensor of the shipped model could be paired with one of the original")
        self.original_exposed = self._saved("original", probes.exposed(self._original, [*self._inner.values()]))
        self.shipped_exposed = self._saved("shipped", probes.exposed(self._shipped, [*self._inner]))

    @property
    def _inner(self) -> dict[Value, Value]:
        return {theirs: ours for theirs, ours in self._pairs.items() if ours.maker}

    def add(self, inputs: Tensors, feed: Tensors, truth: Tensors, seen: Tensors, kernels: Kernels) -> None:
        """One sample: the inputs of each model, and what each gave with its layers exposed."""
        self._kernels = kernels
        if not self._measured:
            self._line_up(truth, seen)
        wanted = {layer: truth[probes.exposed_name(layer.original)] for layer in self._measured}
        got = {layer: seen[probes.exposed_name(layer.shipped)] for layer in self._measured}
        if not all(map(_comparable, got.values(), wanted.values())):
            return  # a size that depends on the data has come out otherwise
        fed = {layer.original: self._as_held(wanted[layer], layer.shipped) for layer in wanted}
        ours = {probes.fed_name(each.original): fed[each.original].astype(wanted[each].dtype) for each in wanted}
        theirs = {
            probes.fed_name(each.shipped): fed[each.original].astype(each.shipped.dtype or got[each].dtype)
            for each in wanted
        }
        right_alone = self._right_alone(inputs, ours, wanted)
        for layer, measured in self._measured.items():
            measured.so_far += Energy.of(*layer.what_counts(got[layer], wanted[layer]))
        rounding = {layer: Energy.of(*layer.what_counts(fed[layer.original], wanted[layer])) for layer in wanted}
        alone = self._runner.run(*self._cut("shipped", feed, theirs))
        if not alone.ok:
            raise NoLayers(f"cut into single layers, the model is {alone.seen}")
        read = fed | {self._original.values[name]: inputs[name] for name in inputs if name in self._original.values}
        for layer, want in right_alone().items():
            if _comparable(own := alone.outputs[probes.alone_name(layer.shipped)], want):
                self._note(layer, *layer.what_counts(own, want), read)
            if _comparable(want, wanted[layer]) and (source := self._coarsest_source(layer, rounding)):
                passed_on = self._measured[source].passed_on
                passed_on[layer] = passed_on.get(layer, Energy()) + Energy.of(*layer.what_counts(want, wanted[layer]))

    def rows(self) -> list[dict[str, Any]]:
        return [
            {
                "name": layer.name,
                "operator": layer.node.op_type,
                "nodes": [*map(label, layer.nodes)],
                "sqnr_db": measured.so_far.db,
                "alone_sqnr_db": measured.added_db,
            }
            for layer, measured in self._measured.items()
        ]

    def blame(self, outputs: Iterable[str], limit_db: float) -> dict[str, Any]:
        """Of the layers that feed these outputs, the first that adds the most, with its cause and its cure.

        The cure takes in every other one that is below the limit, since it would not work without them.
        """
        feeding = self._original.feeding(outputs)
        suspects = ((layer, each.added_db) for layer, each in self._measured.items() if layer.original in feeding)
        added = {layer: db for layer, db in suspects if db is not None}
        if min(added.values(), default=_HARMLESS_DB) >= _HARMLESS_DB:
            return {}
        culprit = min(added, key=added.__getitem__)
        evidence = {layer: each.worst for layer, each in self._measured.items() if each.worst}
        own = self._measured[culprit].alone
        seen = replace(evidence[culprit], shows_later=bool(own and own.db > added[culprit] + _CLEARLY_DB))
        cause, why = likely_cause(culprit, seen, self._original, self._shipped, self._kernels)
        others = [layer for layer, db in added.items() if db < limit_db and layer is not culprit]
        advice = Cures(self._path, self._original, self._shipped, evidence, self._kernels).of([culprit, *others], cause)
        return {"culprit": culprit.name, "cause": cause, "why": why, "cure": advice}

    def _line_up(self, truth: Tensors, seen: Tensors) -> None:
        """A pair stands only if the two have turned out to be floats of one shape."""
        for theirs, ours in self._inner.items():
            if not _comparable(seen[probes.exposed_name(theirs)], truth[probes.exposed_name(ours)]):
                del self._pairs[theirs]
        self._measured = {layer: _Measured() for layer in line_up(self._original, self._shipped, self._pairs)}
        self._makers = {layer.original: layer for layer in self._measured}
        if not self._measured:
            raise NoLayers("no tensor of floats has a known value and the same shape in both models")

    def _as_held(self, want: Array, value: Value) -> Array:
        """What overflows is kept finite, so that the next layer is not blamed for it."""
        with np.errstate(all="ignore"):
            if value.quantiser:
                return value.quantiser.round_trip(want)
            if narrow := value.narrow or ("float16" if self._kernels.halve else None):
                grade = PRECISIONS[narrow]
                return np.asarray(np.clip(want, -grade.largest, grade.largest)).astype(grade.dtype)
        return want

    def _right_alone(
        self, inputs: Tensors, fed: Tensors, wanted: dict[Layer, Array]
    ) -> Callable[[], dict[Layer, Array]]:
        """The oracle works on it while the caller goes on. It is not needed if no value was changed on the way."""
        if all(np.array_equal(fed[probes.fed_name(layer.original)], want) for layer, want in wanted.items()):
            return lambda: wanted
        answer, layers = self._runner.ask_oracle(*self._cut("original", inputs, fed)), [*wanted]
        return lambda: {layer: answer.result()[probes.alone_name(layer.original)] for layer in layers}

    def _cut(self, side: str, inputs: Tensors, fed: Tensors) -> tuple[Artifact, Tensors]:
        """One model cut into its layers, and its inputs."""
        shapes = [array.shape for array in fed.values()]
        if side not in self._isolated or self._isolated[side][0] != shapes:
            graph = self._shipped if side == "shipped" else self._original
            model = probes.isolated(graph, [getattr(layer, side) for layer in self._measured], fed)
            self._isolated[side] = shapes, self._saved(f"{side}-cut", model), {each.name for each in model.graph.input}
        _, artifact, taken = self._isolated[side]
        return artifact, {name: value for name, value in (inputs | fed).items() if name in taken}

    def _note(self, layer: Layer, got: Array, want: Array, read: Mapping[Value, Array]) -> None:
        measured, energy = self._measured[layer], Energy.of(got, want)
        measured.alone = (measured.alone or Energy()) + energy
        if measured.worst is None or energy.noise > measured.worst.energy.noise:
            inputs = [(theirs, read[ours]) for ours, theirs in layer.inputs if ours in read]
            measured.worst = Evidence(got, want, energy, inputs)

    def _coarsest_source(self, reader: Layer, rounding: Mapping[Layer, Energy]) -> Layer | None:
        """Of the layers that it reads, the one whose rounding counts most: by its size in a sum, else by its share."""
        sums = reader.node.op_type in ("Add", "Sub", "Sum", "Concat")
        sources = [self._makers[ours] for ours, _ in reader.inputs if ours in self._makers]
        source = max(sources, key=lambda each: rounding[each].noise if sums else -rounding[each].db, default=None)
        while source and (earlier := source.moved_value) in self._makers:
            source = self._makers[earlier]
        return source

    def _saved(self, name: str, model: onnx.ModelProto) -> Artifact:
        try:
            data = model.SerializeToString()
        except (EncodeError, ValueError) as error:
            raise NoLayers("a model is over 2 GB with its weights, too large to copy") from error
        write_atomically(path := self._scratch / f"{name}.onnx", data)
        return Artifact("onnx", path=str(path))


def _comparable(got: Any, want: Any) -> bool:
    arrays = all(isinstance(each, np.ndarray) and is_float(each.dtype) for each in (got, want))
    return arrays and got.shape == want.shape
