"""Tells why a layer adds its error, by trying what each suspect would do to the right values."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from onnx import NodeProto

from opgold.accuracy.graph import ON_BARE_INTEGERS, Graph, Quantiser, Value
from opgold.accuracy.lineup import Layer, cosine
from opgold.golden.arithmetic import SEVEN_BITS
from opgold.golden.compare import Array, finite
from opgold.golden.fidelity import Energy
from opgold.golden.tolerance import PRECISIONS

_LARGEST = PRECISIONS["float16"].largest
_LEAST_NORMAL = 2.0**-14
_CONVERTERS_LARGEST = 1e4  # onnxconverter-common clamps weights to it, unless told otherwise
_ROUNDING_DB = 50.0  # above it, float16 has done no more than round
_ENOUGH = 0.1  # of the error. What an input or a weight does to the result is known only roughly.
_WHOLE_BIAS = 2**31 * 0.999  # steps: an int32 at its end


class Cause(StrEnum):
    CLIPPED = "clipped range"
    COARSE = "coarse scale"
    OVERFLOW = "float16 overflow"
    UNDERFLOW = "float16 underflow"
    BIAS = "lost bias"
    SATURATED = "saturated sums"
    WEIGHTS = "changed weights"
    ROUNDING = "float16 rounding"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Kernels:
    """How the runtime computes, whatever the model says."""

    halve: bool = False  # in float16
    saturate: bool = False  # they add pairs of 8-bit products in 16 bits


@dataclass(frozen=True)
class Evidence:
    """What a layer gave alone, on one sample."""

    got: Array
    want: Array
    energy: Energy
    inputs: list[tuple[Value, Array]]  # the shipped model's values that it read, and what they stood for
    shows_later: bool = False  # the rounding of its result does most harm in a layer that reads it

    @property
    def overflows(self) -> bool:
        """Whether float16 cannot hold what went in or what should come out, or something on the way."""
        arrays = (self.want, *(array for _, array in self.inputs))
        return math.isinf(self.energy.noise) or any(_peak(each) >= _LARGEST for each in arrays)


Suspect = tuple[float, Cause, str]  # with the noise that it brings, as a share of the signal
Weight = tuple[Array, Quantiser | None]


def likely_cause(layer: Layer, seen: Evidence, original: Graph, shipped: Graph, kernels: Kernels) -> tuple[Cause, str]:
    ours = [each for node in layer.nodes for each, _ in original.weights(node)]
    theirs = [each for node in layer.shipped_nodes for each in shipped.weights(node)]
    halved = kernels.halve or is_halved(layer)
    with np.errstate(all="ignore"):
        if halved and (why := _overflow(seen, ours)):
            return Cause.OVERFLOW, why
        error, quantiser = _share(seen.energy), layer.shipped.quantiser
        own = [_held("result", seen.want, quantiser)] if quantiser else []
        rounding = Energy.of(quantiser.round_trip(seen.want), seen.want).noise if quantiser else 0
        if own and (seen.shows_later or rounding > seen.energy.noise / 2):
            return own[0][1:]
        if why := _lost_bias(layer, seen, ours, theirs):
            return Cause.BIAS, why
        suspects = [*own, *_inputs(layer, seen), *_weights(layer, ours, theirs)]
        if halved and (seen.energy.db < _ROUNDING_DB or seen.shows_later):
            suspects += _underflows(seen, ours)
    likeliest = max(suspects, key=lambda each: each[0], default=None)
    if likeliest and likeliest[0] > _ENOUGH * error:
        return likeliest[1:]
    if layer.blocks:
        return Cause.COARSE, f"its weights are held in {layer.blocks.bits} bits"
    if kernels.saturate and _may_saturate(layer, theirs):
        return (
            Cause.SATURATED,
            "this x86 core lacks VNNI, so it adds products of 8-bit weights in 16 bits, which overflow",
        )
    if halved:
        return Cause.ROUNDING, "nothing is out of float16's range, but it keeps only three digits"
    return Cause.UNKNOWN, "no scale or weight explains the error, so the runtime's kernel may be at fault"


def is_halved(layer: Layer) -> bool:
    return any(each.narrow == "float16" for each in (layer.shipped, *(theirs for _, theirs in layer.inputs)))


def is_dynamic(nodes: Iterable[NodeProto]) -> bool:
    """Whether they are the work of a quantiser that finds scales at run time."""
    return any(node.op_type.startswith("DynamicQuantize") or node.op_type in ON_BARE_INTEGERS for node in nodes)


def _may_saturate(layer: Layer, weights: list[Weight]) -> bool:
    on_integers = is_dynamic(layer.shipped_nodes) or any(theirs.quantiser for _, theirs in layer.inputs)
    signed = [(each, held) for each, held in weights if held and held.zero.dtype == np.int8 and each.ndim > 1]
    return on_integers and any(_peak(held.steps(each)) > SEVEN_BITS for each, held in signed)


def _overflow(seen: Evidence, weights: list[Array]) -> str | None:
    """Some hardware saturates where other gives an infinity."""
    arrays = [("its result reaches", seen.want), *(("its input reaches", each) for _, each in seen.inputs)]
    for what, array in (*arrays, *(("its weights reach", each) for each in weights)):
        if _peak(array) > _LARGEST:
            return f"{what} {_peak(array):.3g}, and float16 ends at {_LARGEST:g}"
    if math.isinf(seen.energy.noise):
        return f"a value on the way to its result passes {_LARGEST:g}, where float16 ends"
    largest = max(map(_peak, weights), default=0.0)
    if largest > _CONVERTERS_LARGEST and seen.energy.db < _ROUNDING_DB:
        return f"its weights reach {largest:.3g}, and converters clamp them to {_CONVERTERS_LARGEST:g}"
    return None


def _underflows(seen: Evidence, weights: list[Array]) -> Iterator[Suspect]:
    arrays = [("result is", seen.want), *(("input is", each) for _, each in seen.inputs)]
    for what, array in (*arrays, *(("weights are", each) for each in weights)):
        tiny = np.abs(array) < _LEAST_NORMAL
        flushed, rounded = (np.where(tiny, held, array) for held in (0, array.astype(np.float16)))
        # Hardware may flush these to zero. Whichever way comes nearer to the error that was seen is taken.
        noise = min(_share(Energy.of(flushed, array)), _share(seen.energy))
        if size := _peak(array[tiny]):
            why = f"its {what} as small as {size:.2g}, and float16 loses digits below {_LEAST_NORMAL:.2g}"
            yield max(noise, _share(Energy.of(rounded, array))), Cause.UNDERFLOW, why


def _held(what: str, values: Array, quantiser: Quantiser) -> Suspect:
    """What the quantiser alone does to these values."""
    low, high = quantiser.bounds(values)
    slack = quantiser.scale.min() / 2  # what lies so near an end is rounded to it, and a wider range would not help
    whole = Energy.of(quantiser.round_trip(values), values)
    cut = Energy.of(np.clip(values, low - slack, high + slack), values)
    span = f"its {what} {'span' if what == 'weights' else 'spans'} {values.min():.3g} to {values.max():.3g}"
    if cut.noise > whole.noise / 2:
        return _share(whole), Cause.CLIPPED, f"{span}, but is held between {low.min():.3g} and {high.max():.3g}"
    usual = Energy(min(whole.signal, 2 * _typical(values) ** 2 * np.count_nonzero(values)), whole.noise)  # no outliers
    return _share(usual), Cause.COARSE, f"{span}, with {_steps(values, quantiser.scale)}"


def _typical(values: Array) -> float:
    return float(np.median(np.abs(values[values != 0]))) if values.any() else 0.0


def _steps(values: Array, scale: Array) -> str:
    return f"a typical size of {_typical(values):.3g}, in steps of {scale.max():.3g}"


def _inputs(layer: Layer, seen: Evidence) -> Iterator[Suspect]:
    """Those that the layer itself quantises: the model's own inputs, and any at a scale that is found at run time."""
    dynamic = is_dynamic(layer.shipped_nodes)
    for value, array in seen.inputs:
        if value.quantiser and value.maker is None:
            yield _held("input", array, value.quantiser)
        elif dynamic and not value.quantiser and (step := (max(array.max(), 0) - min(array.min(), 0)) / 255):
            yield _held("input", array, Quantiser((), np.asarray(step), np.zeros((), np.int32)))


def _weights(layer: Layer, ours: list[Array], theirs: list[Weight]) -> Iterator[Suspect]:
    folded = len(layer.nodes) > len(layer.shipped_nodes) and any(
        node.op_type in ("BatchNormalization", "Mul") for node in layer.nodes
    )
    for weight, quantiser in (each for each in theirs if each[0].size > 1):
        twin = None if folded else _twin(weight, ours)
        if twin is None:
            if quantiser and weight.ndim > 1:
                noise = float(np.mean(quantiser.scale.astype(np.float64) ** 2)) / 12 * weight.size
                share = noise / (Energy.of(weight, weight).signal or noise)
                yield share, Cause.COARSE, f"its weights have {_steps(weight, quantiser.scale)}"
            continue
        error = Energy.of(weight, twin)
        held = quantiser.round_trip(twin) if quantiser else twin.astype(weight.dtype)
        if Energy.of(weight, held).noise > error.noise / 2 and _peak(twin) > _LEAST_NORMAL:
            yield _share(error), Cause.WEIGHTS, f"its weights differ from the original's by {_share(error) ** 0.5:.1%}"
        elif quantiser:
            yield _held("weights", twin, quantiser)


def _twin(weight: Array, others: list[Array]) -> Array | None:
    alike = [each for each in others if each.shape == weight.shape]
    return max(alike, key=lambda each: cosine(each, weight), default=None)


def _lost_bias(layer: Layer, seen: Evidence, ours: list[Array], theirs: list[Weight]) -> str | None:
    """The error is then the same throughout each channel, and is what the bias has lost."""
    if not seen.want.ndim:
        return None
    axis = 1 if layer.node.op_type.startswith("Conv") else -1
    channels = seen.want.shape[axis]
    error = np.moveaxis(finite(seen.got) - finite(seen.want), axis, -1).reshape(-1, channels)
    offset = error.mean(0)
    biases = [each for each in ours if each.size == channels == max(each.shape, default=1)]
    if not biases or float(offset @ offset) * len(error) < seen.energy.noise / 2:
        return None
    worst = int(np.abs(offset).argmax())
    where = f"channel {worst} is off by {offset[worst]:.3g} throughout"
    kept = [(each.ravel(), quantiser) for each, quantiser in theirs if each.size == channels]
    for bias, quantiser in kept:
        if quantiser and (np.abs(bias / quantiser.scale.ravel()) > _WHOLE_BIAS).any():
            return f"{where}: its bias does not fit int32 at a scale of {quantiser.scale.min():.2g}"
    if len(biases) > 1 or (not kept and any(node.op_type.startswith("Q") for node in layer.shipped_nodes)):
        # There is no one bias to compare with, so the error must be nothing but an offset.
        pure = len(error) > 1 and float(offset @ offset) * len(error) > 0.9 * seen.energy.noise
        return where if pure else None
    lost = (kept[0][0] if kept else 0) - biases[0].ravel()
    if cosine(lost, offset) > 0.7 and np.linalg.norm(lost) > np.linalg.norm(offset) / 2:
        return f"{where}: its bias is {lost[worst] + biases[0].flat[worst]:.3g}, and was {biases[0].flat[worst]:.3g}"
    return None


def _share(energy: Energy) -> float:
    return float(10 ** (-energy.db / 10))


def _peak(array: Array) -> float:
    return float(np.abs(finite(array)).max(initial=0))
