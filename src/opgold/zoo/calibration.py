"""A suite's float model in 8 bits, with the ranges that the oracle finds for sample inputs."""

from collections.abc import Mapping
from typing import Any

import onnx

from opgold.formats.onnx.graphs import read_onnx
from opgold.formats.onnx.text import Onnx
from opgold.golden.oracle import trace
from opgold.suite.case import Model
from opgold.suite.inputs import materialise
from opgold.zoo.quantisation import quantise


def calibrated(model: Model, samples: Mapping[str, Any], dtype: str, *, float_io: bool = False) -> Model:
    """Nothing is computed until a case runs."""

    def make() -> onnx.ModelProto:
        inputs = materialise(samples)
        proto = read_onnx(model.build(inputs))
        return quantise(proto, dtype, trace(proto, inputs), float_io=float_io)

    return Onnx.made_by(make)
