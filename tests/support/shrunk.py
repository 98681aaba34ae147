"""A small convolutional net and a small transformer, shrunk by the real converters, with faults to plant in them."""

import logging
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

from opgold import Onnx
from opgold.accuracy.request import Request
from opgold.accuracy.study import measure
from opgold.sources.user_models import UserOptions
from opgold.suite.case import Tolerance
from opgold.zoo import trace

CONVNET = """
    c1 = Conv<pads=[1,1,1,1]>(x, w1, b1)  r1 = Relu(c1)
    p = MaxPool<kernel_shape=[2,2], strides=[2,2]>(r1)
    c2 = Conv<pads=[1,1,1,1]>(p, w2, b2)  r2 = Relu(c2)
    c3 = Conv<pads=[1,1,1,1]>(r2, w3, b3)  skip = Conv(p, ws, bs)
    sum = Add(c3, skip)  r3 = Relu(sum)
    c4 = Conv<pads=[1,1,1,1]>(r3, w4, b4)  r4 = Relu(c4)
    flat = Flatten(r4)
    y = Gemm<transB=1>(flat, wy, by)
"""
BLOCK = """
    n# = LayerNormalization(IN, gain#, shift#)
    q# = MatMul(n#, wq#)  k# = MatMul(n#, wk#)  v# = MatMul(n#, wv#)
    turned# = Transpose<perm=[0,2,1]>(k#)  scores# = MatMul(q#, turned#)  scaled# = Mul(scores#, quarter)
    masked# = Add(scaled#, mask)  attention# = Softmax(masked#)  mixed# = MatMul(attention#, v#)
    o# = MatMul(mixed#, wo#)  middle# = Add(IN, o#)
    up# = MatMul(middle#, wup#)  biased# = Add(up#, bup#)  active# = Relu(biased#)
    down# = MatMul(active#, wdown#)  out# = Add(middle#, down#)
"""


@dataclass
class Net:
    """Each node is named `node_` and its output."""

    model: onnx.ModelProto
    samples: list
    folder: Path

    def save(self, name="original", model=None):
        onnx.save(model or self.model, path := self.folder / f"{name}.onnx")
        return path

    def save_samples(self):
        (folder := self.folder / "samples").mkdir(exist_ok=True)
        for index, sample in enumerate(self.samples):
            np.savez(folder / f"{index}.npz", **sample)
        return folder

    def change(self, name, how):
        tensor = next(each for each in self.model.graph.initializer if each.name == name)
        tensor.CopyFrom(numpy_helper.from_array(np.float32(how(numpy_helper.to_array(tensor).copy())), name))

    def values(self, name):
        return np.stack([trace(self.model, sample)[name] for sample in self.samples])

    def reader(self):
        samples = iter(self.samples)
        return type("Reader", (), {"get_next": lambda _: next(samples, None)})()

    def quantised(self, *, dynamic=False, ranges=None, **options):
        """`ranges` overrule the calibration, by tensor."""
        from onnxruntime import quantization

        path = self.folder / "int8.onnx"
        logging.disable(logging.WARNING)
        if dynamic:
            quantization.quantize_dynamic(self.save(), path, **options)
        else:
            overrides = {
                name: [{"rmin": np.float32(low), "rmax": np.float32(high)}]
                for name, (low, high) in (ranges or {}).items()
            }
            # Seven bits a weight keep the sums of x86 without VNNI from saturating.
            options = {"reduce_range": True, "extra_options": {"TensorQuantOverrides": overrides}, **options}
            quantization.quantize_static(self.save(), path, self.reader(), **options)
        logging.disable(logging.NOTSET)
        return path

    def halved(self, **options):
        from onnxconverter_common import float16

        with warnings.catch_warnings(action="ignore"):
            return self.save("fp16", float16.convert_float_to_float16(onnx.load(self.save()), **options))

    def measure(self, session, shipped, runtime=None, inputs=None, **limits):
        options = UserOptions(Tolerance(**limits))
        return measure(
            session.engine,
            Request.of(self.save(), shipped, inputs or self.samples, runtime, "host", options, timed=False),
        )


def net_of(text, constants, samples, folder):
    constants = {name: np.asarray(value, np.float32) for name, value in constants.items()}
    model = onnx.load_from_string(Onnx(text, constants=constants).build(samples[0]).data)
    for node in model.graph.node:
        node.name = f"node_{node.output[0]}"
    return Net(model, samples, folder)


def convnet(folder, seed=0, samples=3):
    random = np.random.default_rng(seed)
    shapes = {"1": (8, 3, 3, 3), "s": (8, 8, 1, 1), "y": (20, 288), **dict.fromkeys("234", (8, 8, 3, 3))}
    constants = {f"w{n}": random.normal(0, (2 / np.prod(shape[1:])) ** 0.5, shape) for n, shape in shapes.items()}
    constants |= {f"b{name}": random.normal(0, 0.2, shape[0]) for name, shape in shapes.items()}
    inputs = [{"x": random.normal(size=(1, 3, 12, 12)).astype(np.float32)} for _ in range(samples)]
    return net_of(CONVNET, constants, inputs, folder)


def transformer(folder, seed=0, samples=3, masked=-20.0):
    """`masked` is what is added to the scores of padding."""
    random, constants = np.random.default_rng(seed), {"quarter": 0.25, "far": masked}
    text = "mask = Mul(padding, far)"
    for block, source in (("0", "x"), ("1", "out0")):
        text += BLOCK.replace("#", block).replace("IN", source)
        shapes = {**dict.fromkeys("qkvo", (16, 16)), "up": (16, 32), "down": (32, 16)}
        constants |= {f"w{name}{block}": random.normal(0, shape[0] ** -0.5, shape) for name, shape in shapes.items()}
        sizes = {"gain": (1, 16), "shift": (0, 16), "bup": (0, 32)}
        constants |= {name + block: random.normal(mean, 0.2, size) for name, (mean, size) in sizes.items()}
    padding = np.float32([[[0] * 10 + [1] * 2]])
    inputs = [{"x": random.normal(size=(1, 12, 16)).astype(np.float32), "padding": padding} for _ in range(samples)]
    return net_of(text, constants, inputs, folder)


def amplify(net, weights, later, gain):
    """Scales what lies between some weights and later ones, which leaves the model's answer as it was."""
    for name in weights:
        net.change(name, lambda array: array * gain)
    for name in later:
        net.change(name, lambda array: array / gain)


def anonymised(path):
    """With every tensor renumbered, and no node named."""
    model, names = onnx.load(path), {"": ""}
    graph = model.graph
    for node in graph.node:
        node.name = ""
        for side in (node.input, node.output):
            side[:] = [names.setdefault(name, f"t{len(names)}") for name in side]
    for each in (*graph.input, *graph.output, *graph.initializer):
        each.name = names.get(each.name, each.name)
    del graph.value_info[:]
    onnx.save(model, path)
    return path
