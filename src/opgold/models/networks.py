"""Suites written for 0.1.0 import these from here. Their home is `opgold.zoo`."""

from opgold.zoo.networks import inception_v3, mobilenet_v2, picture, resnet50

__all__ = ["inception_v3", "mobilenet_v2", "picture", "resnet50"]
