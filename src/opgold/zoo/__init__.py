"""Public: the generated networks, and the helpers that suites share.

- `mobilenet_v2`, `resnet50`, `inception_v3`: the networks at their true size, with seeded weights, for `Onnx.made_by`.
- `picture(size)`: a seeded input for them.
- `calibrated(model, samples, dtype)`: a float model in "int8" or "uint8", with the ranges that those inputs give.
- `trace(model, inputs)`, `quantise(model, dtype, values)`: its two steps, on an `onnx.ModelProto`.
- `quantise_input(values, dtype)`: an input for the quantised model.
"""

from opgold.golden.oracle import trace
from opgold.zoo.calibration import calibrated
from opgold.zoo.networks import inception_v3, mobilenet_v2, picture, resnet50
from opgold.zoo.quantisation import quantise, quantise_input

__all__ = ["calibrated", "inception_v3", "mobilenet_v2", "picture", "quantise", "quantise_input", "resnet50", "trace"]
