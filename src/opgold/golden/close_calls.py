"""How far the outputs move when every close call inside a model goes the other way.

A float that is right within its tolerance may still fall on the other side of a threshold, a rounding step or its
neighbour in a ranking. What follows from that is not the runtime's fault.
"""

import math
from typing import Any

import numpy as np
import onnx

from opgold.formats.onnx.graphs import attribute
from opgold.golden.arithmetic import QUANTISING, REQUANTISING, SELECTING
from opgold.golden.evaluators import as_wide, narrow
from opgold.golden.tolerance import allowed_error
from opgold.golden.walk import Step, Walk
from opgold.suite.case import Tolerance
from opgold.suite.inputs import is_float
from opgold.worker.job import Tensors

_THRESHOLDS = {"Cast", "Ceil", "Floor", "Round", "Sign", "Greater", "GreaterOrEqual", "Less", "LessOrEqual"}
_RANKINGS = {"ArgMax", "ArgMin", "TopK"}
_DECIDING = _THRESHOLDS | _RANKINGS | QUANTISING | REQUANTISING
_OUTPUT_SCALE = 6  # its place among a requantiser's inputs
_PASSING = {*SELECTING, "Cast", "Clip", "Constant", "DequantizeLinear", "Shape", "Size", "Where"}
_ROUNDED_ALIKE = {"Add", "Sub", "Mul", "Div", "Neg", "Abs"}  # IEEE 754 fixes their every bit


def leeway(model: onnx.ModelProto, inputs: Tensors, exact: Tensors, precision: str | None, seconds: float) -> Tensors:
    """For each output that close calls move: how far each element "moved" from `exact`, and whether it "drifts"."""
    if not any(node.op_type in _DECIDING for graph in (model.graph, *model.functions) for node in graph.node):
        return {}
    walk = _Contrary(model, precision, seconds)
    found = {}
    for name, other in walk.outputs(inputs).items():
        value = exact.get(name)
        alike = isinstance(value, np.ndarray) and isinstance(other, np.ndarray) and value.shape == other.shape
        if alike and value is not None and value.dtype.kind not in "Oc":
            with np.errstate(all="ignore"):
                moved = np.nan_to_num(np.abs(other.astype(np.float64) - value.astype(np.float64)), posinf=0.0)
            if moved.any():
                found[name] = {"moved": np.asarray(moved), "drifts": name in walk.drifting - walk.decided}
    return found


class _Contrary(Walk):
    def __init__(self, model: onnx.ModelProto, precision: str | None, seconds: float = math.inf) -> None:
        super().__init__(model, seconds=seconds)
        self._precision = precision
        self._computed: set[str] = set()  # by any arithmetic, which a runtime may fuse with a quantiser
        self._inexact: set[str] = set()  # by arithmetic whose last bits vary between runtimes
        self._flipped: set[str] = set()  # quantised with a close call
        self.drifting: set[str] = set()  # computed from those
        self.decided: set[str] = set()  # a threshold's or a ranking's result, where being near means nothing

    def compute(self, node: onnx.NodeProto, step: Step, read: Tensors) -> list[Any]:
        results, kind = step(read), node.op_type
        if kind in REQUANTISING or (kind in QUANTISING and node.input[0] in self._computed):
            name = node.input[_OUTPUT_SCALE if kind in REQUANTISING else 0]
            usual, results = results[0], [self._other_side(step, read, name, results[0]), *results[1:]]
            if (usual != results[0]).any():
                self._flipped.add(node.output[0])
        elif kind in _THRESHOLDS | _RANKINGS and not (kind == "Cast" and is_float(results[0].dtype)):
            for name in [name for name in node.input if name in self._inexact and is_float(read[name].dtype)][:1]:
                if kind in _RANKINGS:
                    results[-1] = self._reranked(node, read[name], results[-1])
                else:
                    results = [self._other_side(step, read, name, results[0], spare_exact=True)]
            if kind in _RANKINGS or results[0].dtype == bool:
                self.decided.add(node.output[-1])
        self._follow(node, read)
        return results

    def _follow(self, node: onnx.NodeProto, read: Tensors) -> None:
        def pass_on(names: set[str], *, start: bool = False) -> None:
            if start or not names.isdisjoint(read):
                names.update(node.output)

        computes = node.op_type not in _PASSING | QUANTISING
        if node.op_type in ("Shape", "Size"):
            return
        pass_on(self.drifting, start=computes and not self._flipped.isdisjoint(read))
        pass_on(self._flipped)
        pass_on(self._computed, start=computes)
        pass_on(self._inexact, start=computes and node.op_type not in _ROUNDED_ALIKE)
        if not computes and not self.decided.isdisjoint(node.input[:1]):
            self.decided.update(node.output)

    def _slack(self, value: Any) -> Any:
        """The error that this value would be allowed as an output."""
        dtype = narrow(value).dtype
        precision = (self._precision if dtype.itemsize > 2 else None) or dtype.name
        finite = np.nan_to_num(np.asarray(value, np.float64), posinf=0.0, neginf=0.0)
        return allowed_error(finite, precision, Tolerance())

    def _other_side(self, step: Step, read: Tensors, name: str, usual: Any, *, spare_exact: bool = False) -> Any:
        """Each element of the node's first result as it is when the input moves, in whichever way changes it."""
        wide, rounded = np.asarray(read[name], np.float64), narrow(read[name])
        # Zero stays zero on any runtime, and so does a value that Clip or a saturated function has pinned.
        movable = wide != (rounded if spare_exact and rounded.dtype != np.float64 else 0)
        slack = np.where(movable, self._slack(read[name]), 0.0)
        up, down = (step({**read, name: as_wide(wide + way * slack, rounded.dtype)})[0] for way in (1, -1))
        return np.where(up != usual, up, down)

    def _reranked(self, node: onnx.NodeProto, scores: Any, usual: Any) -> Any:
        """The indices, with each run of nearly equal scores moved round by one. ONNX itself settles exact ties."""
        is_top = node.op_type == "TopK"
        axis = attribute(node, "axis", -1 if is_top else 0)
        largest = attribute(node, "largest", 1) if is_top else node.op_type == "ArgMax"
        keys = np.moveaxis(np.asarray(scores, np.float64) * (-1 if largest else 1), axis, -1)
        slack = np.moveaxis(np.broadcast_to(self._slack(scores), scores.shape), axis, -1)
        order = np.argsort(keys, axis=-1, kind="stable")
        gaps = np.diff(np.take_along_axis(keys, order, -1), append=np.inf)
        close = (gaps > 0) & (gaps <= np.take_along_axis(slack, order, -1))
        places, follows = np.arange(keys.shape[-1]), np.roll(close, 1, -1)
        starts = np.maximum.accumulate(np.where(follows, 0, places), axis=-1)
        moved = np.take_along_axis(order, np.where(close, places + 1, starts), -1)
        count = usual.shape[axis] if is_top else 1
        changed, others = (
            np.moveaxis(each[..., :count], -1, axis).reshape(usual.shape) for each in (close | follows, moved)
        )
        return np.where(changed, others, usual)
