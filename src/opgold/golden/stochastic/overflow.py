"""Follows what a device makes of values that are too large for the model's own types."""

from dataclasses import replace
from typing import Any

import numpy as np
from onnx import NodeProto

from opgold.golden.evaluators import declared_float
from opgold.golden.stochastic import kinds
from opgold.golden.stochastic.carrying import Operation
from opgold.golden.stochastic.noise import Kernel
from opgold.golden.stochastic.sampled import Overflow, Sampled, like, real
from opgold.golden.tolerance import PRECISIONS, Arithmetic, Precision


def as_fed(name: str, value: Any, arithmetic: Arithmetic) -> Any:
    """An input of the model, which may not fit the type that it is lowered to. Converters clamp constants."""
    if not (arithmetic.precision and isinstance(value, np.ndarray) and declared_float(value) is not None):
        return value
    precision, wide = PRECISIONS[arithmetic.type_of(value.dtype)], real(value)
    if not (lost := _too_large(wide, precision)).any():
        return value
    text = _told(f"the input {name!r}", np.abs(wide[lost]).max(), precision)
    return Sampled(value, overflow=Overflow(like(value, np.where(lost, wide * np.inf, wide)), name, text, 0))


def overflowing(
    node: NodeProto, arithmetic: Arithmetic, run: Operation, inputs: list[Sampled], results: list[Sampled], order: int
) -> list[Sampled]:
    """The results, each with its `overflow` for as long as that differs from its exact value."""
    name = node.name or node.output[0]

    def begun(value: Any, reached: float, precision: Precision) -> Overflow:
        return Overflow(value, name, _told(f"{node.op_type} {name!r}", reached, precision), order)

    checked = []
    for at, result in enumerate(results):
        if kernel := Kernel.of(node, arithmetic, result.exact):
            overflow = result.overflow
            if not overflow and node.op_type in kinds.SQUARING:
                x = real(inputs[0].exact)
                centred = x - x.mean(-1, keepdims=True) if node.op_type in kinds.CENTRING and x.size else x
                if (lost := _too_large(centred**2, kernel.squares_in)).any():
                    spoilt = run([like(inputs[0].exact, np.where(lost, np.inf, x)), *(e.exact for e in inputs[1:])])
                    overflow = begun(spoilt[at], (centred[lost] ** 2).max(), kernel.squares_in)
            value = real(overflow.value if overflow else result.exact)
            if (lost := _too_large(value, kernel.own)).any():
                infinite = like(result.exact, np.where(lost, value * np.inf, value))
                first = overflow or begun(infinite, np.abs(value[lost]).max(), kernel.own)
                overflow = first._replace(value=infinite)
            # One that did no harm, as in a mask, must not take the blame for a later one.
            if overflow and np.allclose(real(overflow.value), real(result.exact), 1e-9, 0, equal_nan=True):
                overflow = None
            result = replace(result, overflow=overflow)
        checked.append(result)
    return checked


def _told(what: str, reached: float, precision: Precision) -> str:
    return f"{what} reaches {reached:.3g}, and {precision.dtype} ends at {precision.largest:.5g}"


def _too_large(value: Any, precision: Precision) -> Any:
    limit = precision.largest * (1 + precision.roundoff / 2)
    if -limit < value.min(initial=0) and value.max(initial=0) < limit:  # as nearly always, and this copies nothing
        return np.False_
    size = np.abs(value)
    return (size >= limit) & (size < np.inf)
