"""A model together with the inputs on which it fails."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import helper

from opgold.formats.onnx.graphs import names_read
from opgold.worker.job import Tensors


class Size(NamedTuple):
    """Every step of a reduction makes this smaller, so a reduction ends."""

    nodes: int
    outputs: int
    elements: int  # of inputs and constants

    def __str__(self) -> str:
        counts = zip(self, ("node", "output", "stored value"), strict=True)
        return ", ".join(f"{count:,} {noun}{'' if count == 1 else 's'}" for count, noun in counts)


@dataclass(frozen=True, eq=False)
class Specimen:
    """Never changed once made."""

    model: onnx.ModelProto
    inputs: Tensors

    @cached_property
    def size(self) -> Size:
        graph = self.model.graph
        constants = sum(math.prod(tensor.dims) for tensor in graph.initializer)
        return Size(len(graph.node), len(graph.output), constants + sum(map(_elements, self.inputs.values())))

    @cached_property
    def reads(self) -> list[list[str]]:
        """The values that each node needs."""
        return [names_read(node) for node in self.model.graph.node]

    @cached_property
    def is_well_formed(self) -> bool:
        """By onnx's checker and strict shape inference, which see faults that the oracle's numpy lets through."""
        try:
            onnx.checker.check_model(self.model, full_check=True)
        except Exception:  # they raise several kinds, protobuf's among them
            return False
        named = {
            (dim.dim_param, size)
            for port in self.model.graph.input
            for dim, size in zip(
                port.type.tensor_type.shape.dim, getattr(self.inputs.get(port.name), "shape", ()), strict=False
            )
            if dim.dim_param
        }
        return len(named) == len(dict(named))  # each named dimension has one size

    def ancestors(self, names: Iterable[str]) -> list[int]:
        """The nodes that go into making these values."""
        wanted, found = set(names), []
        for index, node in reversed(list(enumerate(self.model.graph.node))):
            if wanted.intersection(node.output):
                found.append(index)
                wanted.update(self.reads[index])
        return found[::-1]

    def copy_of_model(self) -> onnx.ModelProto:
        model = onnx.ModelProto()
        model.CopyFrom(self.model)
        return model


def declare(name: str, value: Any, *, sizes: bool = True) -> onnx.ValueInfoProto | None:
    """The type of a tensor or a sequence of them. Without `sizes` it gives the rank alone."""
    if isinstance(value, np.ndarray):
        element = helper.np_dtype_to_tensor_dtype(value.dtype)
        return helper.make_tensor_value_info(name, element, value.shape if sizes else [None] * value.ndim)
    if isinstance(value, list) and value and isinstance(value[0], np.ndarray):
        return helper.make_tensor_sequence_value_info(name, helper.np_dtype_to_tensor_dtype(value[0].dtype), None)
    return None


def _elements(value: Any) -> int:
    return sum(map(_elements, value)) if isinstance(value, list) else int(getattr(value, "size", 0))
