"""Seeded single-node ONNX models, for every operator that is lowered to MIL and with every attribute that it has."""

import math
from dataclasses import dataclass, field

import numpy as np
import onnx
from onnx import helper, numpy_helper

from opgold.formats.onnx.graphs import new_model


@dataclass
class Drawn:
    operands: list  # arrays, or None for one that is left out
    attributes: dict = field(default_factory=dict)
    fed: tuple = (0,)  # the operands that are inputs of the model; the others are initializers


class Drawer:
    def __init__(self, rng, op, opset, dtype="float32"):
        self.rng, self.op, self.opset, self.dtype = rng, op, opset, dtype
        self.schema = onnx.defs.get_schema(op, opset)

    def model(self, prefix=""):
        """A model and its inputs, all of whose names start with the prefix."""
        drawn = getattr(self, _RECIPES.get(self.op, "activation"))()
        operands = drawn.operands[: self.schema.max_input]
        names = ["" if value is None else f"{prefix}in/{index}" for index, value in enumerate(operands)]
        while names and not names[-1]:
            names.pop()
        attributes = {
            name: value
            for name, value in drawn.attributes.items()
            if value is not None and name in self.schema.attributes
        }
        given = {name: np.asarray(operands[index]) for index, name in enumerate(names) if name}
        inputs = {name: given[name] for index, name in enumerate(names) if name and index in drawn.fed}
        graph = helper.make_graph(
            [helper.make_node(self.op, names, [f"{prefix}out"], **attributes)],
            "drawn",
            [
                helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(value.dtype), value.shape)
                for name, value in inputs.items()
            ],
            [onnx.ValueInfoProto(name=f"{prefix}out")],
            [numpy_helper.from_array(value, name) for name, value in given.items() if name not in inputs],
        )
        return onnx.shape_inference.infer_shapes(new_model(graph, self.opset)), inputs

    def maybe(self, value, chance=0.6):
        return value if self.rng.random() < chance else None

    def ints(self, count, low, high):
        return [self.rng.randint(low, high) for _ in range(count)]

    def shape(self, least=0, most=4):
        return self.ints(self.rng.randint(least, most), 1, 4)

    def floats(self, shape, low=-2.0, high=2.0):
        return np.array([self.rng.uniform(low, high) for _ in range(math.prod(shape))], self.dtype).reshape(shape)

    def flag(self):
        return self.rng.choice([None, 0, 1])

    def factor(self):
        return self.maybe(self.rng.choice([0.25, 0.7, 1.5]))

    def axis(self, rank):
        return self.rng.randrange(-rank if self.opset >= 11 else 0, rank)

    def axes(self, rank):
        chosen = self.rng.sample(range(rank), self.rng.randint(1, rank))
        return [axis - rank * (self.opset >= 11 and self.rng.random() < 0.5) for axis in chosen]

    def broadcast(self, shape):
        return [self.rng.choice([1, size, size]) for size in shape[self.rng.randint(0, len(shape)) :]]

    def some_fed(self, *indices):
        return (0, *(index for index in indices if self.rng.random() < 0.3))

    def activation(self):
        attributes = {name: self.factor() for name in ("alpha", "beta", "gamma")}
        return Drawn([self.floats(self.shape())], {**attributes, "approximate": self.maybe("tanh")})

    def positive(self):
        return Drawn([self.floats(self.shape(), 0.01, 0.5)])

    def binary(self):
        shape = self.shape()
        return Drawn([self.floats(shape, 0.2, 2), self.floats(self.broadcast(shape), 0.2, 2)], fed=self.some_fed(1))

    def variadic(self):
        shape = self.shape()
        others = [self.floats(self.broadcast(shape) if self.opset > 7 else shape) for _ in range(self.rng.randrange(3))]
        return Drawn([self.floats(shape), *others], fed=self.some_fed(1, 2))

    def prelu(self):
        shape = self.shape(3)
        slope = self.rng.choice([self.broadcast(shape), [shape[1]] + [1] * (len(shape) - 2)])
        return Drawn([self.floats(shape), self.floats(slope)], fed=self.some_fed(1))

    def clip(self):
        low, high = self.maybe(self.floats([], -1, 0.3), 0.8), self.maybe(self.floats([], 0, 1), 0.8)
        attributes = {name: value if value is None else float(value) for name, value in (("min", low), ("max", high))}
        return Drawn([self.floats(self.shape(1)), low, high], attributes, self.some_fed(1, 2))

    def along_axis(self):
        shape = self.shape(2)
        attributes = {"axis": self.maybe(self.axis(len(shape)), 0.8), "keepdims": self.flag()}
        with_ties = self.floats(shape).round()
        return Drawn([with_ties], {**attributes, "select_last_index": self.flag()})

    def reduction(self):
        shape = self.ints(self.rng.randint(1, 4), 2, 4)
        axes = self.maybe(self.axes(len(shape)), 0.4)
        attributes = {"axes": axes, "keepdims": self.flag(), "noop_with_empty_axes": self.maybe(1, 0.8)}
        return Drawn([self.floats(shape), axes], attributes)

    def window(self, kernel):
        rank = len(kernel)
        auto_pad = self.rng.choice([None, None, None, "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"])
        pads = [self.rng.randrange(size) for size in kernel * 2]
        return {
            "auto_pad": auto_pad,
            "pads": self.maybe(pads, 0.8) if auto_pad in (None, "NOTSET") else None,
            "strides": self.maybe(self.ints(rank, 1, 3), 0.8),
            "dilations": self.maybe(self.ints(rank, 1, 2), 0.3),
        }

    def convolution(self):
        kernel = self.ints(self.rng.choice([1, 2, 2, 3]), 1, 3)
        group, taken, made = self.ints(3, 1, 3)
        attributes = {**self.window(kernel), "group": group if group > 1 else None, "kernel_shape": self.maybe(kernel)}
        sizes = self.ints(len(kernel), 5, 7)
        channels = [group * made, taken] if self.op == "Conv" else [group * taken, made]
        if self.op == "ConvTranspose":
            strides, dilations = (attributes[name] or [1] * len(kernel) for name in ("strides", "dilations"))
            attributes["output_padding"] = self.maybe([self.rng.randrange(stride) for stride in strides])
            full = (np.array(sizes) - 1) * strides + (np.array(kernel) - 1) * dilations + 1
            if not attributes["pads"] and attributes["auto_pad"] != "VALID":
                attributes["output_shape"] = self.maybe((full - self.ints(len(kernel), 0, 2)).tolist())
        x = self.floats([self.rng.randint(1, 2), group * taken, *sizes])
        # The Builder takes a weight at run time only for a conv without dilations.
        fed = self.some_fed(2, *([1] if self.op == "Conv" and not attributes["dilations"] else []))
        return Drawn([x, self.floats(channels + kernel), self.maybe(self.floats([group * made]))], attributes, fed)

    def pool(self):
        kernel = self.ints(self.rng.choice([1, 2, 2, 3]), 1, 3)
        attributes = {name: self.maybe(1) for name in ("ceil_mode", "count_include_pad", "storage_order")}
        x = self.floats(self.ints(2, 1, 2) + self.ints(len(kernel), 5, 8))
        return Drawn([x], {**attributes, **self.window(kernel), "kernel_shape": kernel})

    def spatial(self):
        return Drawn([self.floats(self.shape(3, 5))])

    def gemm(self):
        rows, inner, columns = self.rng.sample(range(1, 6), 3)
        attributes = {"alpha": self.factor(), "beta": self.factor(), "transA": self.flag(), "transB": self.flag()}
        a = self.floats([inner, rows] if attributes["transA"] else [rows, inner])
        b = self.floats([columns, inner] if attributes["transB"] else [inner, columns])
        c = self.floats(self.rng.choice([[columns], self.broadcast([rows, columns])]))
        return Drawn([a, b, self.maybe(c, 0.8 if self.opset >= 11 else 1)], attributes, self.some_fed(1, 2))

    def matmul(self):
        batch, (rows, inner, columns) = self.shape(0, 2), self.ints(3, 1, 4)
        a = self.rng.choice([[inner], [*batch, rows, inner], [*batch, rows, inner]])
        b = self.rng.choice([[inner], [inner, columns], [*self.broadcast(batch), inner, columns]])
        return Drawn([self.floats(a), self.floats(b)], fed=self.some_fed(1))

    def batch_norm(self):
        shape = self.shape(2, 5)
        statistics = [self.floats(shape[1:2], low, 2) for low in (-2, -2, -2, 0.1)]
        attributes = {"epsilon": self.factor(), "momentum": self.factor(), "spatial": self.maybe(0, 0.5)}
        return Drawn([self.floats(shape), *statistics], {**attributes, "training_mode": self.maybe(0)})

    def cast(self):
        to = self.rng.choice([onnx.TensorProto.FLOAT16, onnx.TensorProto.FLOAT, onnx.TensorProto.INT32])
        return Drawn([self.floats(self.shape())], {"to": to, "saturate": self.flag(), "round_mode": self.maybe("down")})

    def concat(self):
        shape = self.shape(1)
        axis = self.axis(len(shape))
        sizes = self.ints(self.rng.randint(1, 3), 1, 3)
        shapes = [[size if at == axis % len(shape) else kept for at, kept in enumerate(shape)] for size in sizes]
        return Drawn([self.floats(shape) for shape in shapes], {"axis": axis}, self.some_fed(1, 2))

    def pad(self):
        shape = self.ints(self.rng.randint(1, 4), 2, 4)
        axes = self.maybe(self.axes(len(shape))) if self.opset >= 18 else None
        pads = self.ints(2 * len(axes or shape), self.rng.choice([0, 0, 0, 0, -1]), 2)
        mode = self.maybe(self.rng.choice(["constant", "reflect", "edge", "wrap" if self.opset >= 19 else "edge"]))
        value = self.maybe(self.floats([]))
        attributes = {"mode": mode, "pads": pads, "value": None if value is None else float(value)}
        return Drawn([self.floats(shape), pads, value, axes], attributes)

    def reshape(self):
        shape = self.shape(2)
        target = self.rng.sample(shape, len(shape))
        allowzero = self.flag()
        if not allowzero or "allowzero" not in self.schema.attributes:
            target = [0 if size == old else size for size, old in zip(target, shape, strict=True)]
        target[self.rng.randrange(len(target))] = -1
        return Drawn([self.floats(shape), target], {"allowzero": allowzero})

    def squeeze(self):
        rank = self.rng.randint(1, 4)
        axes = self.axes(rank)
        shape = [1 if {axis, axis - rank} & set(axes) else self.rng.randint(1, 3) for axis in range(rank)]
        if self.op == "Unsqueeze":
            shape = [size for axis, size in enumerate(shape) if not {axis, axis - rank} & set(axes)]
            if self.opset < 13:  # there, onnx.reference takes only rising axes counted from the left
                axes = sorted(axis % rank for axis in axes)
        else:
            axes = self.maybe(axes, 0.8)
        return Drawn([self.floats(shape), axes], {"axes": axes})

    def transpose(self):
        shape = self.shape(1, 5)
        return Drawn([self.floats(shape)], {"perm": self.maybe(self.rng.sample(range(len(shape)), len(shape)), 0.8)})


_RECIPES = {
    op: recipe
    for recipe, ops in {
        "positive": "Acos Asin Atanh Log Reciprocal Sqrt Tan",
        "binary": "Add Div Mul Pow Sub",
        "variadic": "Max Mean Min Sum",
        "prelu": "PRelu",
        "clip": "Clip",
        "along_axis": "ArgMax ArgMin Flatten LogSoftmax Softmax",
        "reduction": "ReduceMax ReduceMean ReduceMin ReduceSum",
        "convolution": "Conv ConvTranspose",
        "pool": "AveragePool MaxPool",
        "spatial": "GlobalAveragePool GlobalMaxPool",
        "gemm": "Gemm",
        "matmul": "MatMul",
        "batch_norm": "BatchNormalization",
        "cast": "Cast",
        "concat": "Concat",
        "pad": "Pad",
        "reshape": "Reshape",
        "squeeze": "Squeeze Unsqueeze",
        "transpose": "Transpose",
    }.items()
    for op in ops.split()
}
