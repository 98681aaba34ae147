"""The networks are the real ones, and a fault anywhere in them shows in their outputs, even in 8 bits."""

import math

import numpy as np
import pytest
from onnx import numpy_helper

from opgold.formats.lite.file import LiteFile
from opgold.sources.suite_files import load_suite_file
from opgold.zoo import picture, quantise, trace
from support.lite_runs import converted
from support.runs import ROOT

SUITE = load_suite_file(ROOT / "suites/luci/networks.py").module
OPERATORS = load_suite_file(ROOT / "suites/luci/operators.py").module.OPERATORS
# The published networks' weights, biases and batch normalisation aside, and their blocks.
SIZES = {"MobileNetV2": (3_469_760, 17), "InceptionV3": (23_799_136, 11), "ResNet50": (25_502_912, 16)}
NOTICED = 2 * SUITE.WHOLE_NETWORK.steps  # so that a runtime's own rounding cannot hide it


@pytest.mark.parametrize("name", SIZES)
def test_network(workers, name):
    build, size, _ = SUITE.NETWORKS[name]
    model, inputs = build(), {"image": picture(size)}
    blocks = {tensor.name.partition("/")[0] for tensor in model.graph.initializer}
    weights = sum(math.prod(tensor.dims) for tensor in model.graph.initializer if len(tensor.dims) > 1)
    assert (weights, len(blocks - {"stem", "head"})) == SIZES[name]

    model = quantise(model, "uint8", trace(model, inputs), float_io=True)
    artifact = converted(model, inputs)
    file = LiteFile(artifact)
    kernels = file.operators.keys() - {"QUANTIZE", "DEQUANTIZE"}
    assert kernels == {operator.kernel for operator in OPERATORS if name[0] in operator.reported_in}

    def logits(artifact, inputs):
        return workers.run("litert", artifact, inputs).outputs["logits"].ravel() / file.outputs[0].step

    right = logits(artifact, inputs)
    if name == "ResNet50":  # its class is compared exactly
        assert np.diff(np.sort(right)[-2:]) > NOTICED
    assert np.abs(logits(artifact, {"image": picture(size, seed=1)}) - right).max() > NOTICED

    filters = [tensor for tensor in model.graph.initializer if tensor.name.endswith("/weight/integers")]
    last_of = {tensor.name.partition("/")[0]: tensor for tensor in filters}
    assert blocks - last_of.keys() <= {"head"}  # whose last layer is named after its output
    for block, tensor in last_of.items():
        whole = tensor.raw_data
        tensor.raw_data = numpy_helper.to_array(tensor)[::-1].tobytes()  # one layer with its channels mixed up
        assert np.abs(logits(converted(model, inputs), inputs) - right).max() > NOTICED, block
        tensor.raw_data = whole
