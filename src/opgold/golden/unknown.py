"""Values that the oracle cannot give, because they are random or beyond it, and how they spread through a graph."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import onnx
from onnx import helper

from opgold.formats.onnx.graphs import all_nodes, attribute, subgraphs

_NOISE = {"RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike"}
_DRAWING = {*_NOISE, "Bernoulli", "Multinomial", "Sampling"}
_DROPOUTS = {"Dropout": 1, "BitmaskDropout": 1, "BiasDropout": 3, "BitmaskBiasDropout": 3}  # where the ratio is


@dataclass(frozen=True)
class Unknown:
    cause: str
    random: bool = False  # two runs may differ, so not even another run can say what is right
    misfit: bool = False  # an index or a shape did not fit, so the inputs may be at fault
    undefined: bool = False  # ONNX gives these values no result, so a runtime may refuse them
    shape: tuple[int, ...] | None = None  # of finite noise, as long as it has only been scaled and shifted
    dtype: np.dtype[Any] | None = None

    @classmethod
    def drawn_by(cls, node: onnx.NodeProto) -> "Unknown":
        return cls(f"{node.op_type} makes it random", random=True)


class Undetermined(Exception):
    def __init__(self, unknown: Unknown) -> None:
        self.unknown = unknown


def cannot_evaluate(unknown: Mapping[str, Unknown]) -> str:
    name, why = next(iter(unknown.items()))
    return f"The oracle cannot evaluate this model: {name!r} is unknown, since {why.cause}"


def why_unchecked(unknown: Mapping[str, Unknown]) -> str:
    """Which of a model's outputs have no right answer, why, and what its user can do."""
    by_cause: dict[str, list[str]] = {}
    for name, why in unknown.items():
        by_cause.setdefault(why.cause, []).append(name)
    sentences = [
        f"No right answer is known for {', '.join(names[:5])}{', ...' if names[5:] else ''}: {cause}."
        for cause, names in by_cause.items()
    ]
    if any(why.random for why in unknown.values()):
        sentences.append("--freeze-random puts fixed noise in place of ONNX's Random* and Bernoulli operators.")
    if not all(why.random for why in unknown.values()):
        sentences.append("Give the outputs in test_data_set_0, or compare two releases with `opgold compare`.")
    return " ".join(sentences)


def may_be_random(model: onnx.ModelProto) -> bool:
    return any(_may_draw(node) for graph in (model.graph, *model.functions) for node in all_nodes(graph))


def _may_draw(node: onnx.NodeProto) -> bool:
    return node.op_type in _DRAWING or (node.op_type in _DROPOUTS and any(node.input[_DROPOUTS[node.op_type] + 1 :]))


def draws_random(node: onnx.NodeProto, inputs: Sequence[Any]) -> bool:
    """A seed changes nothing, since each runtime has its own generator."""
    if node.op_type not in _DROPOUTS or not _may_draw(node):
        return node.op_type in _DRAWING
    ratio, training = inputs[_DROPOUTS[node.op_type] :][:2]
    return not (_is_zero(ratio) or _is_zero(training))


def without_evaluating(node: onnx.NodeProto, inputs: Sequence[Any]) -> Any:
    """What every output is, if the node draws random numbers or reads an unknown value. Otherwise None."""
    if draws_random(node, inputs):
        return _noise(node, inputs) if node.op_type in _NOISE else Unknown.drawn_by(node)
    if not (unknown := [value for value in inputs if isinstance(value, Unknown)]):
        return None
    first = unknown[0]
    if first.shape is not None and not node.domain:
        if node.op_type == "Shape" and not node.attribute:
            return np.array(first.shape, np.int64)
        known = [value for value in inputs if not isinstance(value, Unknown)]
        scales = node.op_type in ("Add", "Sub", "Mul") and len(known) == 1
        if scales and np.isfinite(known[0]).all():
            shape = np.broadcast_shapes(first.shape, known[0].shape)
            # Speech models take the strength of their noise as an input, and zero turns it off.
            silenced = node.op_type == "Mul" and _is_zero(known[0])
            return np.zeros(shape, first.dtype) if silenced else replace(first, shape=shape)
    return spread(node, unknown)


def spread(node: onnx.NodeProto, unknown: Sequence[Unknown]) -> Unknown:
    """The outputs of a node that was not evaluated. If chance may have a part in them, that counts for most."""
    inner = (each for body in subgraphs(node) for each in all_nodes(body))
    causes = [*unknown, *(Unknown.drawn_by(each) for each in inner if _may_draw(each))]
    return replace(max(causes, key=lambda each: each.random), shape=None, dtype=None)


def _noise(node: onnx.NodeProto, inputs: Sequence[Any]) -> Unknown:
    shape, dtype = attribute(node, "shape"), np.dtype(np.float32)
    if inputs and isinstance(inputs[0], np.ndarray):
        shape, dtype = inputs[0].shape, getattr(inputs[0], "declared", None) or inputs[0].dtype
    if wanted := attribute(node, "dtype"):
        dtype = helper.tensor_dtype_to_np_dtype(wanted)
    return replace(Unknown.drawn_by(node), shape=None if shape is None else tuple(shape), dtype=dtype)


def _is_zero(value: Any) -> bool:
    return isinstance(value, np.ndarray) and not value.any()
