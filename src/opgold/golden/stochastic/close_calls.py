"""Decisions: a threshold, a rounding step or a ranking, where a value that is right may still tip the other way.

Only the elements on a close call are excused, and only for the other candidates. An exact tie is not a close call. Each
element is judged alone, so a TopK that gives one of two nearly tied indices twice passes. Near ties in MaxPool's
indices and inside NonMaxSuppression are excused only if a noisy run meets them.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from onnx import NodeProto

from opgold.formats.onnx.graphs import attribute
from opgold.golden.stochastic.noise import noise
from opgold.golden.stochastic.sampled import SAMPLES, Mark, Range, Sampled, like, real, spread
from opgold.golden.tolerance import FAR, SLICE

Function = Callable[[Any], Any]  # a node's first result, from its first input

_MOST_CANDIDATES = 1 << 24  # elements, for all places of a ranking together


def with_flips(result: Sampled, low: Any, high: Any, seed: int) -> Sampled:
    """Flips are too rare for a few samples to meet, so each close call that none has tipped is tipped in one."""
    exact = result.exact
    other = np.where(low != exact, low, high)
    missed = (other != exact) & (exact == exact)
    if not missed.any():
        return result
    for sample in result.samples:
        missed &= sample == exact
    places = np.flatnonzero(missed)
    chosen = (np.abs(next(noise(places, seed))) * 254).round() % SAMPLES
    samples = [np.array(result.sample(index), np.result_type(other, result.sample(index))) for index in range(SAMPLES)]
    for index, sample in enumerate(samples):
        sample.put(tipped := places[chosen == index], other.take(tipped))
    return replace(result, samples=tuple(like(exact, each) for each in samples))


def rounded(result: Sampled, x: Sampled, function: Function, seed: int) -> Sampled:
    """After Floor and its kin, or a Cast that rounds."""
    if not (x.samples or x.ranges):
        return result
    centre, ends = real(x.exact), x.hull()
    if result.exact.dtype.kind in "iu":  # beyond its limits a Cast would wrap round
        ends = tuple(np.clip(ends, np.iinfo(result.exact.dtype).min, np.iinfo(result.exact.dtype).max))
    low, high = (function(like(x.exact, end)) for end in ends)
    if result.exact.dtype == bool:  # a Cast, which is false only at zero
        low = high = np.where((ends[0] <= 0) & (ends[1] >= 0) & (ends[0] < ends[1]), ~result.exact, result.exact)
    if (low == high).all() and (low == result.exact).all():
        return result
    # Where the noise is wide, samples flip by themselves, and more flips would feed on each other layer by layer.
    near = (function(like(x.exact, np.clip(end, centre - 1 / 8, centre + 1 / 8))) for end in ends)
    result = with_flips(result, next(near), next(near), seed)
    if ((low != high) & (low != result.exact) & (high != result.exact)).any():
        result = replace(result, marks=result.marks | Mark.BLURRED)
    return _decided(result, (between(result.exact, [result.exact, low, high]),))


def compared(result: Sampled, a: Sampled, b: Sampled, seed: int) -> Sampled:
    """It is the difference that counts: x equals its own maximum, however noisy both are."""
    if a.ranges or b.ranges:
        (a_low, a_high), (b_low, b_high) = a.hull(), b.hull()
        close = (a_low <= b_high) & (b_low <= a_high) & ((a_low < a_high) | (b_low < b_high))
    elif a.samples or b.samples:
        gap = real(a.exact) - real(b.exact)
        bound = spread(gap, tuple(real(a.sample(index)) - real(b.sample(index)) for index in range(SAMPLES)))
        close = (np.abs(gap) <= bound) & (bound > 0)
    else:
        return result
    return _either(result, close, seed)


def hardmax(result: Sampled, scores: Sampled, axis: int, seed: int) -> Sampled:
    low, high = scores.hull()
    could_win = high >= low.max(axis, keepdims=True)
    return _either(result, could_win & (could_win.sum(axis, keepdims=True) > 1) & (low < high), seed)


def _either(result: Sampled, close: Any, seed: int) -> Sampled:
    if not close.any():
        return result
    low, high = (like(result.exact, np.where(close, end, result.exact)) for end in (0, 1))
    return _decided(with_flips(result, low, high, seed), ((low, high),))


def ranked(result: Sampled, scores: Sampled, node: NodeProto, seed: int) -> Sampled:
    """Each place may go to any element whose score could equal that of the one which holds it."""
    if not (scores.samples or scores.ranges) or not result.exact.size:
        return result
    is_top = node.op_type == "TopK"
    axis = attribute(node, "axis", -1 if is_top else 0)
    largest = attribute(node, "largest", 1) if is_top else node.op_type == "ArgMax"
    shaped = result.exact if result.exact.ndim == scores.exact.ndim else np.expand_dims(result.exact, axis)
    held, exact, noisy, low, high = (
        np.moveaxis(each, axis, -1) for each in (shaped, real(scores.exact), real(scores.sample(0)), *scores.hull())
    )
    if largest:
        low, high = -high, -low
    # The score in each place lies between that place's among the lows and among the highs.
    least, most = (np.sort(each)[..., : held.shape[-1], None] for each in (low, high))
    rivals = (low[..., None, :] <= most) & (high[..., None, :] >= least)
    # ONNX itself settles a tie between scores that were computed alike.
    tied = [each[..., None, :] == np.take_along_axis(each, held, -1)[..., None] for each in (exact, noisy)]
    settled = tied[0] & ((low == high)[..., None, :] if scores.ranges else tied[1])
    rivals &= (rivals & ~settled).any(-1, keepdims=True)
    if not rivals.any():
        return result
    wide_open = rivals.all(-1) | (rivals.sum(-1) > max(SLICE, rivals.shape[-1] / 2))
    marks = Mark.TOSS_UP if wide_open.mean() > 1 / 2 else Mark.NONE
    if is_top:
        rows = np.broadcast_to(np.arange(held.size // held.shape[-1]).reshape(*held.shape[:-1], 1), held.shape)
        result = replace(result, rankings=np.moveaxis(rows, -1, axis).copy())
    np.put_along_axis(rivals, held[..., None], False, -1)
    options = [result.exact]
    while rivals.any() and len(options) * held.size <= _MOST_CANDIDATES:
        first = rivals.argmax(-1)
        options.append(np.moveaxis(np.where(rivals.any(-1), first, held), -1, axis).reshape(result.exact.shape))
        np.put_along_axis(rivals, first[..., None], False, -1)
    result = with_flips(replace(result, marks=result.marks | marks), options[-1], options[:2][-1], seed)
    return _decided(result, tuple((option, option) for option in options))


def past_the_corner(result: Sampled, x: Sampled, function: Function) -> Sampled:
    """Just inside the flat part of a Relu or a Clip, every sample may be flat though a runtime's result is not."""
    if not x.samples or np.shape(x.exact) != np.shape(result.exact):
        return result
    centre, bound, y = real(x.exact), x.bound(), real(result.exact)
    down, up = (real(function(like(x.exact, centre + way * bound))) - y for way in (-1, 1))
    slope = np.where(np.abs(up) > np.abs(down), up, down) / bound
    near = np.isfinite(slope) & (np.abs(up + down) > np.abs(up - down) / 100)
    moved = (np.abs(real(each) - centre) * slope for each in x.samples)
    samples = (np.where(near, y + move, sample) for move, sample in zip(moved, result.samples, strict=True))
    return replace(result, samples=tuple(like(result.exact, each) for each in samples))


def upset(softmax: Sampled, axis: int) -> Any:
    """Noise for the rows in which rounding picks the winner, as under a full mask. Any element might win there."""
    swing = np.max([np.abs(real(each) - real(softmax.exact)).max(axis, keepdims=True) for each in softmax.samples], 0)
    return np.where(swing > FAR, swing, 0.0)


def between(exact: Any, values: list[Any]) -> Range:
    reals = [real(each) for each in values]
    return like(exact, np.fmin.reduce(reals)), like(exact, np.fmax.reduce(reals))


def _decided(result: Sampled, ranges: tuple[Range, ...]) -> Sampled:
    return replace(result, ranges=ranges, marks=result.marks | Mark.CLOSE_CALL)
