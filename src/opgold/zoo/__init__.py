"""Public: the generated networks, and the helpers that suites share."""

from opgold.golden.oracle import trace
from opgold.zoo.calibration import calibrated
from opgold.zoo.networks import inception_v3, mobilenet_v2, picture, resnet50
from opgold.zoo.quantisation import quantise, quantise_input

__all__ = ["calibrated", "inception_v3", "mobilenet_v2", "picture", "quantise", "quantise_input", "resnet50", "trace"]
