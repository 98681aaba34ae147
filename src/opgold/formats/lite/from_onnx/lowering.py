"""Walks an ONNX graph, and finds for each node the activation and the quantisation that its kernel takes in.

A node becomes an integer kernel when all its data comes from DequantizeLinear and its result goes only to
QuantizeLinear. Any other node runs in float, as the model says, with explicit conversions around it.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper

from opgold.formats.lite.from_onnx.program import Program, Quantisation, Shape, Tensor, constant
from opgold.formats.lite.from_onnx.source import Node, Source, refusal
from opgold.formats.lite.from_onnx.values import NHWC, Emitter, Order, Value, natural, permuted

_ACTIVATIONS = {(0.0, math.inf): "RELU", (0.0, 6.0): "RELU6", (-1.0, 1.0): "RELU_N1_TO_1"}
_EIGHT_BITS = ("uint8", "int8")


@dataclass(frozen=True)
class Call:
    """One node to lower."""

    lowering: "Lowering"
    node: Node
    operands: list[Value]  # all float, or all integers of one type
    shape: Shape  # of the result, as ONNX sees it
    grid: Quantisation | None  # of the result, for an integer kernel
    activation: str

    def result(self, order: Order) -> Tensor:
        return Tensor(permuted(self.shape, order), self.grid.dtype if self.grid else "float32", self.grid)

    def constant(self, position: int, role: str) -> NDArray[Any] | None:
        return self.lowering.constant(self.node, position, role)


@dataclass(frozen=True)
class Rule:
    lower: Callable[[Call], Value]
    operands: int | None = 1  # how many of the first inputs are data; None for all
    weighted: bool = False  # its second input is a constant filter
    fuses: bool = False  # its kernel can apply an activation
    floats_only: bool = False  # it has no integer kernel, so it runs between a DEQUANTIZE and a QUANTIZE
    gives_indices: bool = False  # so it needs no QuantizeLinear after it to be an integer kernel


class Lowering(Emitter):
    def __init__(self, source: Source, rules: Mapping[str, Rule]) -> None:
        super().__init__()
        for node in source.nodes:
            if node.operator not in (*rules, "QuantizeLinear", "DequantizeLinear"):
                raise node.refusal("this operator is not handled")
        self.source, self.rules, self.shapes = source, rules, source.infer_shapes()
        self._values: dict[str, Value] = {}
        self._integers: set[str] = set()  # the names that ONNX, too, sees as integers
        self._absorbed: set[Node] = set()

    def lower(self) -> Program:
        for name, given in self.source.inputs.items():
            order = NHWC if given.ndim == 4 else natural(given.ndim)
            tensor = Tensor(permuted(given.shape, order), given.dtype.name)
            self._values[name] = Value(tensor, order)
            self._publish(name, self._values[name], self.program.inputs)
            if tensor.dtype in _EIGHT_BITS:
                self._integers.add(name)
        for node in self.source.nodes:
            if node not in self._absorbed:
                special = {"QuantizeLinear": self._quantize, "DequantizeLinear": self._dequantize}
                special.get(node.operator, self._apply)(node)
            node.check_all_read()
        for name in self.source.outputs:
            self._publish(name, self._output(name), self.program.outputs)
        self.program.drop_unused()
        return self.program

    def value(self, name: str) -> Value:
        if name not in self._values:
            if name not in self.source.constants:
                raise refusal(f"the tensor {name!r}", "nothing in the graph makes it")
            data = self.source.constants[name]
            self._values[name] = Value.plain(constant(data, data.dtype.name))
            if data.dtype.kind in "iu":
                self._integers.add(name)
        return self._values[name]

    def constant(self, node: Node, position: int, role: str) -> NDArray[Any] | None:
        """The real value of an optional input that must be known before the model runs."""
        name = node.input(position)
        if name is None or name in self.source.constants:
            return self.source.constants.get(name or "")
        tensor = self.arranged(self._values[name], natural(len(self.shapes[name]))) if name in self._values else None
        if tensor is None or tensor.data is None:
            raise node.refusal(f"its {role} is not a constant")
        return tensor.quantisation.real(tensor.data) if tensor.quantisation else tensor.data

    def activation(self, node: Node) -> str | None:
        """The name of the activation that this node is, if it is one."""
        if node.operator != "Clip":
            return "RELU" if node.operator == "Relu" else None
        bounds = []
        for position, role, default in ((1, "min", -math.inf), (2, "max", math.inf)):
            given = self.constant(node, position, role)
            bounds.append(node.attribute(role, default) if given is None else given.item())
        return _ACTIVATIONS.get((bounds[0], bounds[1]))

    def _apply(self, node: Node) -> None:
        rule, name = self.rules[node.operator], node.outputs[0]
        if name not in self.shapes:
            raise node.refusal("its result is empty, or has a shape that is known only when the model runs")
        operands = [self.value(each) for each in node.inputs[: rule.operands]]
        for each, operand in zip(node.inputs, operands, strict=False):
            if each in self._integers or not (operand.tensor.quantisation or operand.tensor.dtype == "float32"):
                raise node.refusal(f"it computes on {operand.tensor.dtype}, not on float32 or dequantised values")
            if 0 in operand.shape:
                raise node.refusal("one of its inputs is empty")
        shape, activation = self.shapes[name], "NONE"
        follower = self.source.only_reader(name)
        if rule.fuses and follower and self._has_plain_parameters(follower) and (fused := self.activation(follower)):
            self._absorbed.add(follower)
            activation, name = fused, follower.outputs[0]
            follower = self.source.only_reader(name)
        grid = None
        grids = [operand.tensor.quantisation for operand in operands]
        activations = grids[: 1 if rule.weighted else None]
        integer = not rule.floats_only and all(each and each.dtype in _EIGHT_BITS for each in grids)
        if integer and follower and follower.operator == "QuantizeLinear" and self._has_plain_parameters(follower):
            grid = self._result_grid(follower)
            if any(each and (each.dtype, len(each.scales)) != (grid.dtype, 1) for each in activations):
                raise node.refusal("an integer kernel's activations have one type, and one scale each")
            self._absorbed.add(follower)
            name = follower.outputs[0]
            self._integers.add(name)
        elif not (integer and rule.gives_indices and operands[0].tensor.data is None):
            operands = [self.dequantised(operand) for operand in operands]
        self._values[name] = rule.lower(Call(self, node, operands, shape, grid, activation))

    def _has_plain_parameters(self, node: Node) -> bool:
        return all(name in self.source.constants for name in node.inputs[1:] if name)

    def _quantize(self, node: Node) -> None:
        value, grid = self.value(node.inputs[0]), self._grid(node)
        tensor = self.dequantised(value).tensor if value.tensor.data is not None else value.tensor
        if node.inputs[0] in self._integers or not (tensor.quantisation or tensor.dtype == "float32"):
            raise node.refusal(f"it takes {tensor.dtype}, not float32")
        if tensor.data is not None:  # exporters leave the weights in float, behind a QuantizeLinear
            data = self.arranged(Value(tensor, value.order), natural(len(value.order))).data
            assert data is not None
            value = Value.plain(constant(_rounded(data, grid), grid.dtype, grid))
        else:
            value = Value(self.quantised(tensor, self._result_grid(node)), value.order)
        self._values[node.outputs[0]] = value
        self._integers.add(node.outputs[0])

    def _dequantize(self, node: Node) -> None:
        value = self.value(node.inputs[0])
        tensor, grid = value.tensor, self._grid(node, value.tensor.dtype)
        if tensor.data is not None:
            data = self.arranged(value, natural(len(value.order))).data
            value = Value.plain(constant(data, tensor.dtype, grid))
        elif len(grid.scales) > 1:
            raise node.refusal("only weights can have a scale for each channel")
        elif tensor.quantisation not in (None, grid):
            raise node.refusal("a tensor has one scale and zero point there, and this one is read with others")
        else:
            tensor.quantisation = grid
        self._values[node.outputs[0]] = value

    def _result_grid(self, quantize: Node) -> Quantisation:
        grid = self._grid(quantize)
        if len(grid.scales) > 1:
            raise quantize.refusal("only weights can have a scale for each channel")
        return grid

    def _grid(self, node: Node, dtype: str | None = None) -> Quantisation:
        """The parameters of a QuantizeLinear, or of a DequantizeLinear that reads `dtype`."""
        scale, zero = self.constant(node, 1, "scale"), self.constant(node, 2, "zero point")
        assert scale is not None
        node.insist("block_size", 0)
        node.attribute("saturate")  # concerns 8-bit floats only
        declared = node.attribute("output_dtype", 0)
        if dtype is None:
            default = helper.tensor_dtype_to_np_dtype(declared or TensorProto.UINT8)
            dtype = (default if zero is None else zero.dtype).name
        elif declared not in (0, TensorProto.FLOAT):
            raise node.refusal("its output_dtype is not float32")
        if dtype not in _EIGHT_BITS and (dtype, node.operator) != ("int32", "DequantizeLinear"):
            raise node.refusal(f"it uses {dtype}, and only uint8, int8 and an int32 bias are handled")
        if scale.dtype != np.float32 or not (np.isfinite(scale) & (scale > 0)).all():
            raise node.refusal("its scale must be float32 and above zero")
        shape, axis = self.shapes[node.inputs[0]], node.attribute("axis", 1)
        zeros = np.zeros(scale.size, int) if zero is None else zero.ravel()
        per_axis = scale.ndim == 1 and -len(shape) <= axis < len(shape) and shape[axis] == scale.size
        if zeros.size != scale.size or not (scale.size == 1 or per_axis):
            raise node.refusal("its scale and zero point do not fit its axis")
        axis = axis % len(shape) if scale.size > 1 else 0
        return Quantisation(dtype, tuple(scale.ravel().tolist()), tuple(zeros.tolist()), axis)

    def _output(self, name: str) -> Value:
        value = self.value(name)
        if name not in self._integers:
            value = self.dequantised(value)
        if value.tensor.data is not None or name in self.source.inputs:
            raise refusal(f"the output {name!r}", "it is a constant or an input, which no operator computes")
        order = NHWC if value.order == NHWC else natural(len(value.order))
        tensor = self.arranged(value, order)
        return Value(self.copied(tensor, tensor.shape) if tensor.name else tensor, order)  # a tensor has one name

    def _publish(self, name: str, value: Value, among: list[Tensor]) -> None:
        value.tensor.name = name
        among.append(value.tensor)
        if value.order == NHWC:
            self.program.channels_last.append(name)


def _rounded(data: NDArray[Any], grid: Quantisation) -> NDArray[Any]:
    shape = [-1 if axis == grid.axis else 1 for axis in range(data.ndim)]
    steps = np.rint(data / np.array(grid.scales, np.float32).reshape(shape)) + np.reshape(grid.zeros, shape)
    return np.asarray(np.clip(steps, np.iinfo(grid.dtype).min, np.iinfo(grid.dtype).max))
