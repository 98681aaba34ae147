"""Adds the noise of a sound quantiser to a float model, so that a real one is allowed that much and no more."""

from dataclasses import replace
from typing import Any

import numpy as np
from onnx import NodeProto

from opgold.golden.evaluators import declared_float
from opgold.golden.stochastic import kinds
from opgold.golden.stochastic.sampled import Mark, Sampled, like, real
from opgold.golden.stochastic.walk import NoisyWalk
from opgold.golden.walk import Step
from opgold.worker.job import Tensors

# The inputs that even a dynamic quantiser rounds. A bias is not one: it gets 32 bits.
_FACTORS = {**dict.fromkeys(kinds.PRODUCTS, (0, 1)), **dict.fromkeys(("LSTM", "GRU"), (0, 1, 2)), "Gather": (0,)}
_FIXED_RANGE = {"Softmax", "Sigmoid"}  # quantised from zero to one, however small their results are
_FIRST_ONLY = {"Resize", "Upsample", "Pad", "Clip", "Pow", "Dropout"}  # the other inputs are settings
_SALT = 8  # apart from those of the node's own noise


class QuantiserWalk(NoisyWalk):
    """Each tensor has one scale, which spans the values that it takes in this run."""

    def compute(self, node: NodeProto, step: Step, read: Tensors) -> list[Any]:
        kind, static = node.op_type, not self._arithmetic.is_dynamic
        places = _FACTORS.get(kind, range(static and (1 if kind in _FIRST_ONLY else len(node.input))))
        for index, name in enumerate(node.input):
            value = read.get(name)
            done = static and isinstance(value, Sampled) and value.samples  # as some node's result
            if name and index in places and not done:
                read = {**read, name: self._quantised(value, _SALT + 1 + index)}
        results = super().compute(node, step, read)
        if not static or kind == "Constant":
            return results
        return [self._quantised(each, _SALT, least=kind in _FIXED_RANGE) for each in results]

    def _quantised(self, value: Any, salt: int, least: float = 0.0) -> Any:
        exact = self.bare(value)
        if not (self._noisy and isinstance(exact, np.ndarray | np.generic) and declared_float(exact) is not None):
            return value
        value = value if isinstance(value, Sampled) else Sampled(value)
        size = np.nan_to_num(np.abs(real(exact)), posinf=0.0)
        half_step = size.max(initial=least) / (2**self._arithmetic.bits - 2)
        ranges = tuple((like(exact, low - half_step), like(exact, high + half_step)) for low, high in value.ranges)
        value = replace(value, ranges=ranges, marks=value.marks | Mark.QUANTISED)
        # Zero is always one of the steps, so no value loses more than itself.
        return self._shaken(value, np.minimum(size, half_step), exact, salt)
