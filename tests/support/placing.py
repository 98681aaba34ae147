"""What the tests of `opgold place` share."""

import shlex

import numpy as np

from opgold import Onnx, uniform
from opgold.suite.placement import nodes_taken, partitions_of
from opgold.zoo import calibrated

PROGRAM = {"provider_options": {"ModelFormat": "MLProgram"}}
CONVOLUTION = "c = Conv<pads=[1, 1, 1, 1]>(x, w) y = Add(c, c)"


def ones(*shape, dtype="float32"):
    return np.ones(shape, dtype)


def figures(result):
    """Nodes taken, all nodes, and partitions."""
    assert result.outcome == "ok", result.message
    return (*nodes_taken(result.placement), partitions_of(result.placement))


def left(result):
    assert result.placement, result.message
    return {each["operator"]: each["reason"] for each in result.placement["left"]}


def flags_of(cure):
    return shlex.split(cure.rpartition(": ")[2])


def write_convolution(path, dtype="float32", text=CONVOLUTION):
    """As floats, or quantised in QDQ form."""
    inputs = {"x": uniform(shape=(1, 2, 8, 8)).draw("x")}
    model = Onnx(text, constants={"w": uniform(shape=(2, 2, 3, 3))})
    model = model if dtype == "float32" else calibrated(model, inputs, dtype, float_io=True)
    path.write_bytes(model.build(inputs).read())
    return path
