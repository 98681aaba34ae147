"""ONNX tensors as the program holds them: perhaps with their axes in another order, perhaps as integers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from opgold.formats.lite.from_onnx.program import Operator, Program, Quantisation, Shape, Tensor, constant

Order = tuple[int, ...]  # the ONNX axis that each stored axis holds
NHWC: Order = (0, 2, 3, 1)


@dataclass(frozen=True)
class Value:
    tensor: Tensor
    order: Order

    @classmethod
    def plain(cls, tensor: Tensor) -> "Value":
        return cls(tensor, natural(len(tensor.shape)))

    @property
    def shape(self) -> Shape:
        """As ONNX sees it."""
        return tuple(self.tensor.shape[self.axis(axis)] for axis in range(len(self.order)))

    def axis(self, onnx_axis: int) -> int:
        return self.order.index(onnx_axis % len(self.order))

    def reads_as(self, order: Order) -> bool:
        """Whether its elements already lie as they would in that order."""
        shape = self.shape
        return [axis for axis in self.order if shape[axis] > 1] == [axis for axis in order if shape[axis] > 1]


def natural(rank: int) -> Order:
    return tuple(range(rank))


def permuted(items: Sequence[Any], order: Order) -> tuple[Any, ...]:
    return tuple(items[axis] for axis in order)


class Emitter:
    """Appends operators to a program. Whatever it is asked to do to a constant, it does at once."""

    def __init__(self) -> None:
        self.program = Program()
        self._arranged: dict[tuple[Value, Order], Tensor] = {}
        self._dequantised: dict[Tensor, Tensor] = {}

    def emit(self, name: str, inputs: Sequence[Tensor], output: Tensor, **options: Any) -> Tensor:
        self.program.operators.append(Operator(name, tuple(inputs), output, options))
        return output

    def arranged(self, value: Value, order: Order) -> Tensor:
        if value.order == order:
            return value.tensor
        if (value, order) not in self._arranged:
            self._arranged[value, order] = self._transposed(value, order)
        return self._arranged[value, order]

    def reshaped(self, tensor: Tensor, shape: Shape) -> Tensor:
        if tensor.data is not None:
            return replace(tensor, shape=shape, data=tensor.data.reshape(shape))
        return self.copied(tensor, shape)

    def copied(self, tensor: Tensor, shape: Shape) -> Tensor:
        return self.emit("RESHAPE", [tensor, constant(shape)], like(tensor, shape))

    def before_reshape(self, tensor: Tensor) -> Tensor:
        """The same elements in the same order, from ahead of the RESHAPE that made them, if one did."""
        makers = (each for each in self.program.operators if each.output is tensor and each.name == "RESHAPE")
        return next((maker.inputs[0] for maker in makers), tensor)

    def dequantised(self, value: Value) -> Value:
        tensor, grid = value.tensor, value.tensor.quantisation
        if grid is None:
            return value
        if tensor not in self._dequantised:
            self._dequantised[tensor] = (
                self.emit("DEQUANTIZE", [tensor], Tensor(tensor.shape, "float32"))
                if tensor.data is None
                else constant(grid.real(tensor.data), "float32")
            )
        return Value(self._dequantised[tensor], value.order)

    def quantised(self, tensor: Tensor, grid: Quantisation | None) -> Tensor:
        """The tensor on another grid, or as it is if the grid is None."""
        if grid is None or grid == tensor.quantisation:
            return tensor
        return self.emit("QUANTIZE", [tensor], Tensor(tensor.shape, grid.dtype, grid))

    def _transposed(self, value: Value, order: Order) -> Tensor:
        tensor, shape = value.tensor, permuted(value.shape, order)
        moves = [value.axis(axis) for axis in order]
        if tensor.data is not None:
            grid = tensor.quantisation
            if grid and len(grid.scales) > 1:
                grid = replace(grid, axis=moves.index(grid.axis))
            return Tensor(shape, tensor.dtype, grid, tensor.data.transpose(moves))
        if value.reads_as(order):
            return self.copied(tensor, shape)
        return self.emit("TRANSPOSE", [tensor, constant(moves)], like(tensor, shape))


def like(tensor: Tensor, shape: Shape) -> Tensor:
    """A new tensor of the same type and grid."""
    return Tensor(shape, tensor.dtype, tensor.quantisation)
