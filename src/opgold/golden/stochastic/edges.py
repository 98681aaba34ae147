"""Follows the NaN or infinity that comes when rounding takes a value to the edge of a function's domain."""

from dataclasses import replace
from typing import Any

import numpy as np
from onnx import NodeProto

from opgold.golden.evaluators import declared_float
from opgold.golden.stochastic.sampled import Overflow, Sampled, like, real
from opgold.golden.stochastic.walk import NoisyWalk
from opgold.golden.walk import Step
from opgold.worker.job import Tensors

# For each operator, the input that has an edge, and where that is.
EDGES = {
    **dict.fromkeys(("Log", "Sqrt", "Reciprocal", "Pow"), (0, (0,))),
    **dict.fromkeys(("Asin", "Acos", "Atanh"), (0, (-1, 1))),
    "Acosh": (0, (1,)),
    "Div": (1, (0,)),
}


class EdgeWalk(NoisyWalk):
    """A value's `overflow` also differs from it wherever such a NaN can spread."""

    def compute(self, node: NodeProto, step: Step, read: Tensors) -> list[Any]:
        results = super().compute(node, step, read)
        if node.op_type not in EDGES or declared_float(results[0].exact) is None:
            return results
        (result,), (at, edges) = results, EDGES[node.op_type]
        name = node.input[at]
        if not isinstance(x := read[name], Sampled):
            return results
        (low, high), exact = x.hull(), real(result.exact)

        def is_special(value: Any) -> Any:
            values = {each: self.bare(other) for each, other in read.items()} | {name: like(x.exact, value)}
            return ~np.isfinite(real(step(values)[0]))

        # A bound is alike on both sides, but a sum of squares is never negative. So a sample must really cross.
        crosses = any((np.isnan(real(each)) != np.isnan(exact)).any() for each in result.samples)
        for edge in edges:
            near = (low <= edge) & (edge <= high) & (low < high)
            lost = near & (is_special(np.full(low.shape, edge)) | crosses)
            if lost.any():
                label = node.name or node.output[0]
                text = f"rounding can take {name!r} to {edge}, the edge of the domain of {node.op_type} {label!r}"
                first = result.overflow or Overflow(exact, label, text, self._count)
                # Where the oracle's own rounding has crossed, it is a number that differs.
                value = np.where(lost, np.where(np.isfinite(exact), np.nan, 1.0), real(first.value))
                result = replace(result, overflow=first._replace(value=like(result.exact, value)))
        return [result]
