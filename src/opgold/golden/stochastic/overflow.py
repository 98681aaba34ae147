"""Follows what a device makes of values that are too large for the model's own types."""

from dataclasses import replace
from typing import Any

import numpy as np
from onnx import NodeProto

from opgold.golden.stochastic import kinds
from opgold.golden.stochastic.carrying import Operation
from opgold.golden.stochastic.noise import Kernel
from opgold.golden.stochastic.sampled import Overflow, Sampled, like, real
from opgold.golden.tolerance import Arithmetic, Precision


def overflowing(
    node: NodeProto, arithmetic: Arithmetic, run: Operation, inputs: list[Sampled], results: list[Sampled], order: int
) -> list[Sampled]:
    """The results, each with its `overflow` for as long as that differs from its exact value."""
    name = node.name or node.output[0]

    def begun(value: Any, reached: float, precision: Precision) -> Overflow:
        text = f"{node.op_type} {name!r} reaches {reached:.3g}, and {precision.dtype} ends at {precision.largest:.5g}"
        return Overflow(value, name, text, order)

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


def _too_large(value: Any, precision: Precision) -> Any:
    size = np.abs(value)
    return (size >= precision.largest * (1 + precision.roundoff / 2)) & (size < np.inf)
