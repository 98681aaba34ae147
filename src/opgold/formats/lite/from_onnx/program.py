"""A TFLite or Circle graph, before it is written."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Quantisation:
    """real = (integer - zero) × scale, with one pair in all or one for each slice of `axis`."""

    dtype: str
    scales: tuple[float, ...]
    zeros: tuple[int, ...]
    axis: int = 0

    def real(self, integers: NDArray[Any]) -> NDArray[np.float64]:
        shape = [-1 if axis == self.axis else 1 for axis in range(integers.ndim)]
        return np.asarray((integers - np.reshape(self.zeros, shape)) * np.reshape(self.scales, shape), np.float64)


@dataclass(eq=False)
class Tensor:
    shape: Shape
    dtype: str
    quantisation: Quantisation | None = None
    data: NDArray[Any] | None = None
    name: str = ""


@dataclass(frozen=True)
class Operator:
    name: str  # as in the schema: CONV_2D
    inputs: tuple[Tensor, ...]
    output: Tensor
    options: dict[str, Any]


@dataclass
class Program:
    inputs: list[Tensor] = field(default_factory=list)
    outputs: list[Tensor] = field(default_factory=list)
    operators: list[Operator] = field(default_factory=list)
    channels_last: list[str] = field(default_factory=list)  # inputs and outputs that are NHWC here and NCHW in ONNX

    def drop_unused(self) -> None:
        needed, kept = set(self.outputs), []
        for operator in reversed(self.operators):
            if operator.output in needed:
                kept.append(operator)
                needed.update(operator.inputs)
        self.operators = kept[::-1]


def constant(data: Any, dtype: str = "int32", quantisation: Quantisation | None = None) -> Tensor:
    array = np.asarray(data, dtype)
    return Tensor(array.shape, dtype, quantisation, array)
