"""The 8-bit QDQ form of a float model, by the rules that TFLite, Circle and NNAPI share.

Every scale is an odd five-bit number times a power of two. So coarse a choice hides the last bits of a calibration
run, which vary with the processor, and makes the oracle's sums over the quantised model exact.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from opgold.errors import BadInput, unknown_name

DTYPES = ("uint8", "int8")

_WEIGHTED = ("Conv", "Gemm", "MatMul")
_ELEMENTWISE = ("Add", "Sub", "Mul")
# Their integer kernels cannot rescale, so their inputs and output share one grid.
_KEEPS_GRID = ("AveragePool", "MaxPool", "Concat", "Pad", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose")
# Their integer kernels have a fixed output: its scale, and how many steps lie below zero.
_FIXED_GRID = {"Softmax": (1 / 256, 0), "Sigmoid": (1 / 256, 0), "Tanh": (1 / 128, 128)}


@dataclass(frozen=True)
class _Grid:
    """The real numbers that a quantised tensor can hold: one scale and zero point, or one for each slice of `axis`."""

    scale: NDArray[np.float32]
    zero: NDArray[Any]
    axis: int | None = None

    def snap(self, values: NDArray[Any]) -> NDArray[Any]:
        shape = [-1 if axis == self.axis else 1 for axis in range(values.ndim)]
        steps = np.rint(values / self.scale.astype(np.float64).reshape(shape)) + self.zero.reshape(shape)
        limits = np.iinfo(self.zero.dtype)
        return np.asarray(np.clip(steps, limits.min, limits.max), self.zero.dtype)


def quantise(
    model: onnx.ModelProto,
    dtype: str,
    activations: Mapping[str, Any],
    *,
    per_channel: bool | None = None,
    float_io: bool = False,
) -> onnx.ModelProto:
    """A copy of the model in "uint8" or "int8", with the same names for its inputs and outputs.

    `activations` has every tensor of a typical run, inputs too, as `trace(model, inputs)` gives them.
    Convolution weights have a scale for each channel in int8 and one in all in uint8, unless `per_channel` says
    otherwise. The inputs and outputs become integers too, unless `float_io` is set.
    """
    if dtype not in DTYPES:
        raise unknown_name("quantised dtype", dtype, DTYPES)
    by_channel = dtype == "int8" if per_channel is None else per_channel
    return _Quantiser(model, dtype, activations, by_channel, float_io).model


def quantise_input(values: NDArray[Any], dtype: str) -> NDArray[Any]:
    """The integers to feed for the input on which a model was calibrated, if that input has a grid of its own."""
    return _covering([values], dtype).snap(values)


class _Quantiser:
    def __init__(
        self, source: onnx.ModelProto, dtype: str, activations: Mapping[str, Any], per_channel: bool, float_io: bool
    ) -> None:
        graph = source.graph
        self.dtype, self.per_channel = dtype, per_channel
        self.constants = {tensor.name: tensor for tensor in graph.initializer}
        self.grids = self.choose_grids(graph, activations)
        self.model = onnx.ModelProto(ir_version=source.ir_version, opset_import=source.opset_import)
        self.graph = self.model.graph
        self.graph.name = f"{graph.name}_{dtype}"
        self.graph.input.extend(value for value in graph.input if value.name not in self.constants)
        self.graph.output.extend(graph.output)
        self.integer_io: set[str] = set()
        for value in (*self.graph.input, *self.graph.output):
            if value.name in self.grids and not float_io:
                self.integer_io.add(value.name)
                value.type.tensor_type.elem_type = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self.read_as: dict[str, str] = {}
        for value in self.graph.input:
            if value.name in self.grids:
                self.round_trip(value.name, value.name if float_io else None, f"{value.name}/rounded")
        read = {name for node in graph.node for name in node.input}
        for node in graph.node:
            self.add(node, read)

    def choose_grids(self, graph: onnx.GraphProto, activations: Mapping[str, Any]) -> dict[str, _Grid]:
        """A grid for each float tensor that an integer kernel would read or write, weights aside."""
        values = {name: value for name, value in activations.items() if name not in self.constants}
        needed = [value.name for value in graph.input if value.name not in self.constants]
        for name in (*needed, *(name for node in graph.node for name in node.output if name)):
            if name not in values:
                raise BadInput(f"Cannot quantise: the activations lack {name!r}. Give the inputs and a whole trace.")
        for node in graph.node:
            if node.op_type == "Constant":
                del values[node.output[0]]
            elif node.op_type in (*_ELEMENTWISE, "Concat"):
                values |= {name: self.array(name) for name in node.input if name in self.constants}
        fused = _before_fused_activations(graph)
        groups = {name: [name] for name, value in values.items() if value.dtype.kind == "f" and name not in fused}
        for node in graph.node:
            if node.op_type in _KEEPS_GRID:
                merged = list({m: None for name in (*node.input, *node.output) for m in groups.get(name, ())})
                groups |= dict.fromkeys(merged, merged)
        fixed = {node.output[0]: _FIXED_GRID[node.op_type] for node in graph.node if node.op_type in _FIXED_GRID}
        grids: dict[str, _Grid] = {}
        for name, members in groups.items():
            if name not in grids:
                forced = [_grid(*fixed[member], self.dtype) for member in members if member in fixed]
                grid = forced[0] if forced else _covering((values[member] for member in members), self.dtype)
                grids |= dict.fromkeys(members, grid)
        return grids

    def add(self, source: onnx.NodeProto, read: set[str]) -> None:
        inputs = self.weighted_inputs(source) or [self.operand(name) for name in source.input]
        node = self.graph.node.add()
        node.CopyFrom(source)
        node.input[:] = inputs
        node.output[:] = [f"{name}/exact" if name in self.grids else name for name in source.output]
        for name in source.output:
            if name in self.integer_io:
                self.round_trip(name, f"{name}/exact", f"{name}/rounded" if name in read else None)
            elif name in self.grids:
                self.round_trip(name, f"{name}/exact", name)

    def operand(self, name: str) -> str:
        if name in self.constants and name not in self.read_as:
            if name in self.grids:
                self.read_as[name] = self.stored(name, self.array(name), self.grids[name])
            else:
                self.graph.initializer.append(self.constants[name])
                self.read_as[name] = name
        return self.read_as.get(name, name)

    def weighted_inputs(self, node: onnx.NodeProto) -> list[str] | None:
        parameters = [name for name in node.input[1:] if name]
        if node.op_type not in _WEIGHTED or node.input[0] not in self.grids or set(parameters) - self.constants.keys():
            return None
        weight = self.array(parameters[0])
        grid = _weight_grid(weight, self.dtype, 0 if self.per_channel and node.op_type == "Conv" else None)
        inputs = [self.operand(node.input[0]), self.stored(f"{node.output[0]}/weight", weight, grid)]
        if parameters[1:]:
            scale = np.asarray(self.grids[node.input[0]].scale * grid.scale)
            accumulator = _Grid(scale, np.zeros(scale.shape, np.int32), grid.axis)
            inputs.append(self.stored(f"{node.output[0]}/bias", self.array(parameters[1]), accumulator))
        return inputs

    def round_trip(self, name: str, exact: str | None, rounded: str | None) -> None:
        """QuantizeLinear from `exact`, then DequantizeLinear to `rounded`. An integer input or output needs one."""
        integers = name if name in self.integer_io else f"{name}/integers"
        grid = self.parameters(name, self.grids[name])
        if exact:
            self.graph.node.append(helper.make_node("QuantizeLinear", [exact, *grid], [integers]))
        if rounded:
            self.graph.node.append(helper.make_node("DequantizeLinear", [integers, *grid], [rounded]))
            self.read_as[name] = rounded

    def stored(self, name: str, values: NDArray[Any], grid: _Grid) -> str:
        self.graph.initializer.append(numpy_helper.from_array(grid.snap(values), f"{name}/integers"))
        inputs = [f"{name}/integers", *self.parameters(name, grid)]
        self.graph.node.append(helper.make_node("DequantizeLinear", inputs, [f"{name}/rounded"], axis=grid.axis))
        return f"{name}/rounded"

    def parameters(self, name: str, grid: _Grid) -> list[str]:
        names = [f"{name}/scale", f"{name}/zero"]
        self.graph.initializer.extend(map(numpy_helper.from_array, (grid.scale, grid.zero), names))
        return names

    def array(self, name: str) -> NDArray[Any]:
        return numpy_helper.to_array(self.constants[name])


def _before_fused_activations(graph: onnx.GraphProto) -> set[str]:
    """The tensors that never exist in 8 bits, because their kernel applies the activation that follows."""
    readers = Counter([*(name for node in graph.node for name in node.input), *(value.name for value in graph.output)])
    made = {node.output[0] for node in graph.node if node.op_type in (*_WEIGHTED, *_ELEMENTWISE)}
    activated = {node.input[0] for node in graph.node if node.op_type in ("Relu", "Clip")}
    return {name for name in made & activated if readers[name] == 1}


def _covering(tensors: Iterable[NDArray[Any]], dtype: str) -> _Grid:
    extremes = np.array([(tensor.min(initial=0), tensor.max(initial=0)) for tensor in tensors], np.float64)
    return _asymmetric(extremes.min(), extremes.max(), dtype)


def _weight_grid(weight: NDArray[Any], dtype: str, axis: int | None) -> _Grid:
    others = tuple(other for other in range(weight.ndim) if other != axis)
    low, high = (np.asarray(end, np.float64) for end in (weight.min(others, initial=0), weight.max(others, initial=0)))
    if dtype == "uint8":
        # From 1 to 255, as TensorFlow's are: NEON kernels add two products in 16 bits, which two zeros overflow.
        scale = _coarse((high - low) / 254)
        return _grid(scale, np.rint(-low / scale) + 1, dtype, axis)
    return _grid(_coarse(np.maximum(-low, high) / 127), np.full(low.shape, 128), dtype, axis)


def _asymmetric(low: Any, high: Any, dtype: str) -> _Grid:
    scale = _coarse((high - low) / 255)
    return _grid(scale, np.rint(-low / scale), dtype)


def _grid(scale: Any, steps_below_zero: Any, dtype: str, axis: int | None = None) -> _Grid:
    return _Grid(np.asarray(scale, np.float32), np.asarray(steps_below_zero + np.iinfo(dtype).min).astype(dtype), axis)


def _coarse(least: Any) -> Any:
    """The next scale up whose mantissa is odd, from 17 to 31. Dividing by an odd number seldom ends in a tie."""
    if not np.isfinite(least).all():
        raise BadInput("Cannot quantise a tensor that holds NaN or infinity. Calibrate on other inputs.")
    fraction, exponent = np.frexp(np.where(least > 0, least, 1.0))
    mantissa = np.ceil((fraction * 32 - 1) / 2) * 2 + 1
    return np.ldexp(np.where(mantissa > 31, 34, mantissa), exponent - 5)
