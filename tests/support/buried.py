"""Hides a reported bug in a generated branching network, for `reduce` to dig out."""

import random
from dataclasses import dataclass, replace
from importlib import metadata

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from opgold import Onnx, Refusal, uniform
from opgold.devices.host_device import host_hardware
from opgold.extend import Runtime
from opgold.formats.onnx.graphs import new_model, read_onnx
from opgold.formats.onnx.writing import write_model
from opgold.sources.suite_files import load_suite_file
from opgold.sources.tests import Test, case_test
from opgold.suite.inputs import materialise
from opgold.suite.target import Setting, Target
from opgold.triage.folders import write_test_data
from support.runs import ROOT

INSTALLED = metadata.version("onnxruntime")
IMAGE = (1, 8, 16, 16)
_PREFERRED = (INSTALLED, "1.31.1", "1.22.1", "1.17.3", "1.21.1")


@dataclass(frozen=True)
class Report:
    name: str
    test: Test

    @property
    def model(self):
        case = self.test.case
        return read_onnx(case.model.build(materialise(case.inputs)))

    def releases(self):
        """A release that has the bug and one that has not. Either may be None."""
        good = (each for each in _PREFERRED if not self._known_on(each))
        return next(iter(self.releases_by_failure()), None), next(good, None)

    def releases_by_failure(self):
        """One release for each way in which it fails."""
        first = {}
        for release in _PREFERRED:
            first |= {entry: release for entry in self._known_on(release) if entry not in first}
        return list(dict.fromkeys(first.values()))

    def _known_on(self, release):
        setting = Setting("onnxruntime", "", release, "host", "linux", host_hardware().arch, "")
        return [entry for entry in self.test.case.known if entry.applies(setting)]


def report(name):
    return Report(name, load_suite_file(ROOT / "suites/ort" / f"{name}.py").tests()[0])


def uncontested_reports():
    found = (report(path.stem) for path in sorted((ROOT / "suites/ort").glob("[!_]*.py")))
    return [each for each in found if not each.test.case.contested]


def ort(version=None, variant=None):
    return Target(Runtime("onnxruntime", variant, version))


class Network:
    """Residual blocks of two or three branches, so that an error inside reaches the end, and rounding does not grow."""

    def __init__(self, seed):
        self.random, self.nodes, self.constants = random.Random(seed), [], []

    def node(self, operator, *inputs, **attributes):
        name = f"net_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], f"{operator}_{len(self.nodes)}", **attributes))
        return name

    def constant(self, value):
        name = f"net_constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(value.draw(name) if hasattr(value, "draw") else value, name))
        return name

    def grow(self, trunk, until, *, image=True):
        """Until there are exactly that many nodes. What is not an image gets only elementwise operators."""
        while until - len(self.nodes) >= 14:
            branches = [self._branch(trunk, image) for _ in range(self.random.randint(2, 3))]
            merged = self.node("Sum" if len(branches) > 2 else self.random.choice(["Sub", "Mul"]), *branches)
            trunk = self.node("Add", trunk, self.node("Mul", merged, self.constant(np.float32(0.02))))
        while len(self.nodes) < until:
            trunk = self.node("Neg", trunk)
        return trunk

    def _branch(self, value, image):
        if image and self.random.random() < 0.6:
            side = self.random.choice([1, 3])
            weights = self.constant(uniform(-0.2, 0.2, shape=(IMAGE[1], IMAGE[1], side, side)))
            value = self.node("Conv", value, weights, kernel_shape=[side] * 2, pads=[side // 2] * 4)
        if self.random.random() < 0.6:
            value = self.node(self.random.choice(["Abs", "Neg", "LeakyRelu"]), value)
        return self.node(self.random.choice(["Tanh", "Softsign", "Sin"]), value)

    def model(self, inputs, outputs, opset=17):
        return new_model(helper.make_graph(self.nodes, "buried", inputs, outputs, self.constants), opset)


def _floats(name, shape):
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)


def pad_and_pool_network(nodes, seed=0):
    """A model and its inputs, with the Pad and MaxPool bug in the trunk, at the trunk's full size."""
    net = Network(seed)
    trunk = net.grow("image", nodes * 3 // 5)
    padded = net.node("Pad", trunk, net.constant(np.int64([0, 0, 1, 1, 0, 0, 1, 1])))
    trunk = net.grow(net.node("MaxPool", padded, kernel_shape=[3, 3], pads=[0, 0, 0, 0]), nodes)
    return net.model([_floats("image", IMAGE)], [_floats(trunk, IMAGE)]), materialise({"image": uniform(shape=IMAGE)})


def bury(report, nodes=150, seed=0):
    """The report's case, fed from the middle of a network and feeding the rest of it."""
    case, own, net = report.test.case, report.model, Network(seed)
    trunk = net.grow("image", nodes * 2 // 5)
    # Each input is one of two equal rows, chosen by the network: any type can depend on it so, and keep its values.
    halves = net.node("Reshape", trunk, net.constant(np.int64([2, -1])))
    row = net.node("ArgMax", net.node("ReduceSum", halves, net.constant(np.int64([1])), keepdims=0), keepdims=0)
    inputs, declared = {"image": uniform(shape=IMAGE)}, [_floats("image", IMAGE)]
    for port, value in zip(own.graph.input, materialise(case.inputs).values(), strict=True):
        rows, shape = f"{port.name}_rows", [dim.dim_param or dim.dim_value for dim in port.type.tensor_type.shape.dim]
        inputs[rows] = np.stack([value, value])
        declared.append(helper.make_tensor_value_info(rows, port.type.tensor_type.elem_type, [2, *shape]))
        net.nodes.append(helper.make_node("Gather", [rows, row], [port.name]))
    for node in own.graph.node:  # with the network's nodes in between, as in a sorted real model
        net.nodes.append(node)
        trunk = net.node("Neg", trunk)
    net.constants += own.graph.initializer
    # Merging branches of an empty tensor would turn its wrong shape into a refusal, which is not what was reported.
    empty = not all(value.size for value in materialise(case.inputs).values())
    trunk = net.grow(trunk, nodes - 5 if empty else nodes * 7 // 10)
    (result,) = own.graph.output
    is_float = result.type.tensor_type.elem_type == TensorProto.FLOAT
    value = result.name if is_float else net.node("Cast", result.name, to=TensorProto.FLOAT)
    last = net.grow(net.node("Sub", value, net.node("ReduceMean", trunk, keepdims=0)), nodes, image=False)
    outputs = [_floats(trunk, IMAGE), _floats(last, [None] * len(result.type.tensor_type.shape.dim))]
    model = net.model(declared, outputs, own.opset_import[0].version)
    expected = case.expected if isinstance(case.expected, Refusal) else None
    return case_test(replace(case, model=Onnx.made_by(lambda: model), inputs=inputs, expected=expected))


def save(folder, model, inputs, outputs=()):
    write_model(folder, model)
    write_test_data(folder, inputs, dict(outputs))
    return folder


def operators_in(folder):
    return [node.op_type for node in onnx.load(folder / "model.onnx").graph.node]
