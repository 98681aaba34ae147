"""Suites written for 0.1.0 import these from here. Their home is `opgold.zoo`."""

from opgold.zoo.quantisation import quantise, quantise_input

__all__ = ["quantise", "quantise_input"]
