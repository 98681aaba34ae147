"""Seeded random ONNX models over the converter's operators, with attributes that it can and cannot express."""

import math
import random

import numpy as np

from opgold import uniform
from opgold.zoo import quantise, trace
from support.lite_runs import model_of
from support.right import right_outputs

MOVING = ("transpose", "reshape", "flatten", "unsqueeze")
COMPUTING = ("conv", "depthwise", "max_pool", "average_pool", "arithmetic", "concat", "pad", "mean", "softmax", "dense")
KINDS = (*MOVING, *COMPUTING, "activation", "squashing", "global_pool", "arg_max")
_NEED_IMAGE = ("conv", "depthwise", "max_pool", "average_pool", "global_pool")


def random_model(kind, dtype, seed):
    """A model that ends in this kind of operator, and its inputs.

    A float model has other operators in front, which leave its input in any axis order. A quantised one has only
    operators that move data, so that one step stays the right tolerance.
    """
    chain = _Chain(random.Random(f"{kind}/{dtype}/{seed}"), image=kind in _NEED_IMAGE)
    for _ in range(chain.random.choice((0, 1, 1, 2))):
        choices = (*MOVING, *COMPUTING) if dtype == "float32" else MOVING
        chain.extend(
            chain.random.choice(("transpose", "conv") if kind in _NEED_IMAGE and dtype == "float32" else choices)
        )
    chain.extend(kind)
    model, inputs = chain.model()
    if dtype == "float32":
        return model, inputs
    with_float_io = quantise(model, dtype, trace(model, inputs), float_io=True)
    integers = trace(with_float_io, inputs)
    return quantise(model, dtype, trace(model, inputs)), {name: integers[f"{name}/integers"] for name in inputs}


class _Chain:
    def __init__(self, generator, image):
        self.random, self.lines, self.constants, self.inputs = generator, [], {}, {}
        self.opset = generator.choice((13, 17, 19, 22))
        self.shape = self.sizes(4 if image else generator.choice((1, 2, 3, 4, 4, 4)))
        self.last = self.input(self.shape)

    def model(self):
        return model_of("\n".join(self.lines), self.inputs, constants=self.constants, opset=self.opset)

    def extend(self, kind):
        if kind in _NEED_IMAGE and len(self.shape) != 4:
            self.reshape(rank=4)
        getattr(self, kind)()

    def node(self, operator, *inputs, **attributes):
        written = ", ".join(f"{name}={value}" for name, value in attributes.items() if value is not None)
        self.last = f"t{len(self.lines)}"
        self.lines.append(f"{self.last} = {operator}{f'<{written}>' if written else ''}({', '.join(inputs)})")
        self.shape = list(right_outputs(*self.model())[self.last].shape)

    def sizes(self, rank):
        return self.random.sample(range(1, 9), rank)

    def pair(self, *choices):
        return [self.random.choice(choices), self.random.choice(choices)]

    def axis(self):
        return self.random.randrange(-len(self.shape), len(self.shape))

    def input(self, shape):
        name = f"x{len(self.inputs)}"
        self.inputs[name] = uniform(-self.random.uniform(1, 4), 3, shape=shape, seed=self.random.randrange(1000))
        return name

    def constant(self, value):
        name = f"c{len(self.constants)}"
        self.constants[name] = value
        return name

    def weights(self, *shape):
        return self.constant(uniform(shape=shape, seed=self.random.randrange(1000)))

    def either(self, shape):
        return self.input(shape) if self.random.random() < 0.6 else self.weights(*shape)

    def perhaps_activation(self):
        if self.random.random() < 0.4:
            self.activation()

    def window(self, dilations):
        """The kernel always fits the input."""
        kernel = [
            self.random.randint(1, min(4, (size - 1) // d + 1))
            for size, d in zip(self.shape[2:], dilations, strict=True)
        ]
        attributes = {"kernel_shape": kernel, "strides": self.pair(1, 1, 2, 3)}
        mode = self.random.choice((None, None, None, "VALID", "SAME_UPPER", "SAME_LOWER"))
        if mode:
            return {**attributes, "auto_pad": f'"{mode}"'}
        return {**attributes, "pads": [self.random.randrange(size) for size in kernel * 2]}

    def conv(self, group=1):
        dilations = self.pair(1, 1, 2)
        window, channels = self.window(dilations), group * self.random.randint(1, 3 if group > 1 else 5)
        inputs = [self.last, self.weights(channels, self.shape[1] // group, *window["kernel_shape"])]
        bias = [self.weights(channels)] if self.random.random() < 0.7 else []
        self.node("Conv", *inputs, *bias, group=group, dilations=dilations, **window)
        self.perhaps_activation()

    def depthwise(self):
        self.conv(group=2 if self.shape[1] == 4 else self.shape[1])

    def max_pool(self):
        dilations = self.pair(1, 1, 1, 1, 1, 1, 1, 2)
        self.pool("MaxPool", self.window(dilations), dilations=dilations)

    def average_pool(self):
        self.pool("AveragePool", self.window([1, 1]), count_include_pad=self.random.randrange(2))

    def pool(self, operator, window, **attributes):
        ceil_mode = self.random.randrange(2) if "pads" in window else None
        self.node(operator, self.last, ceil_mode=ceil_mode, **window, **attributes)

    def global_pool(self):
        self.node("GlobalAveragePool", self.last)

    def arithmetic(self):
        shape = [self.random.choice((size, size, 1)) for size in self.shape][self.random.randint(0, len(self.shape)) :]
        operands = self.random.sample([self.last, self.either(self.random.choice((shape, self.shape)))], 2)
        self.node(self.random.choice(("Add", "Add", "Sub", "Mul")), *operands)
        self.perhaps_activation()

    def concat(self):
        axis, operands = self.axis(), [self.last]
        for _ in range(self.random.randint(1, 2)):
            shape = list(self.shape)
            shape[axis] = self.random.randint(1, 3)
            operands.insert(self.random.randint(0, len(operands)), self.either(shape))
        self.node("Concat", *operands, axis=axis)

    def pad(self):
        rank = len(self.shape)
        axes = self.random.sample(range(-rank, 0), self.random.randint(1, rank)) if self.opset >= 18 else None
        pads = self.constant([self.random.randrange(3) for _ in range(2 * len(axes or self.shape))])
        inputs = [self.last, pads, self.constant(np.float32(self.random.choice((0, 0, -1.5))))]
        mode = self.random.choice((*["constant"] * 7, "edge"))
        self.node("Pad", *inputs, *([self.constant(axes)] if axes else []), mode=f'"{mode}"')

    def mean(self):
        rank = len(self.shape)
        axes = [axis - self.random.choice((0, rank)) for axis in self.random.sample(range(rank), max(rank - 2, 1))]
        keep = self.random.randrange(2) if rank > 1 else 1
        if self.opset >= 18:
            self.node("ReduceMean", self.last, self.constant(axes), keepdims=keep)
        else:
            self.node("ReduceMean", self.last, axes=axes, keepdims=keep)

    def softmax(self):
        self.node("Softmax", self.last, axis=self.axis())

    def arg_max(self):
        last = self.random.choice((0, 0, 0, 0, 1))
        self.node("ArgMax", self.last, axis=self.axis(), keepdims=self.random.randrange(2), select_last_index=last)

    def dense(self):
        units = self.random.randint(1, 6)
        if self.random.random() < 0.3:
            self.node("MatMul", self.last, self.weights(self.shape[-1], units))
        else:
            self.flatten()
            first, second = self.pair(0, 1)
            depth = self.shape[1 - first]
            matrix = self.weights(*((units, depth) if second else (depth, units)))
            bias = self.weights(*self.random.choice(([units], [units], [1, units], [1], [self.shape[first], 1])))
            alpha = self.random.choice((*[1.0] * 9, 0.5))
            self.node("Gemm", self.last, matrix, bias, transA=first, transB=second, alpha=alpha)
        self.perhaps_activation()

    def activation(self):
        bounds = self.random.choice((None, None, (0, 6), (0, 6), (-1, 1), (-1, 1), (-0.5, 2)))
        limits = [self.constant(np.float32(bound)) for bound in bounds or ()]
        self.node("Clip" if bounds else "Relu", self.last, *limits)

    def squashing(self):
        self.node(self.random.choice(("Sigmoid", "Tanh")), self.last)

    def transpose(self):
        self.node("Transpose", self.last, perm=self.random.sample(range(len(self.shape)), len(self.shape)))

    def flatten(self):
        self.node("Flatten", self.last, axis=self.axis())

    def unsqueeze(self):
        if len(self.shape) == 4:
            self.flatten()
        self.node("Unsqueeze", self.last, self.constant([self.axis()]))

    def reshape(self, rank=None):
        shape, left = [], math.prod(self.shape)
        for _ in range((rank or self.random.randint(1, 4)) - 1):
            shape.append(self.random.choice([size for size in range(1, 9) if left % size == 0]))
            left //= shape[-1]
        self.node("Reshape", self.last, self.constant([*shape, -1]))
