"""Suites written for 0.1.0 import these from here. Their home is `opgold.zoo`."""

from opgold.zoo.calibration import calibrated

__all__ = ["calibrated"]
