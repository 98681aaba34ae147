"""Compiles a package and predicts with Core ML itself, on this Mac."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

from opgold.formats.mil.options import FIRST_MACOS, Options
from opgold.runtimes.coreml.package import Package
from opgold.runtimes.coreml.plan import placement_of
from opgold.worker.backend import Missing, Refused, Session, refusals
from opgold.worker.job import Report, Tensors

FIRST_MACOS_WITH_PLAN = (14, 4)
_FIRST_MACOS_WITH_CPU_AND_NE = 13


def macos_version() -> tuple[int, ...]:
    """`platform.mac_ver` says 10.16 under a Python built with an old SDK. coremltools asks `sw_vers`."""
    from coremltools.models.utils import _macos_version

    return tuple(_macos_version())


def check_macos(options: Options) -> None:
    """Core ML would refuse these too, and an old system would then look like a bug."""
    needs = {options.minimum_deployment_target: FIRST_MACOS[options.minimum_deployment_target]}
    if options.compute_units == "CPU_AND_NE":
        needs["CPU_AND_NE"] = _FIRST_MACOS_WITH_CPU_AND_NE
    for what, first in needs.items():
        if macos_version() < (first,):
            raise Missing(f"{what} needs macOS {first}, and this is {macos_version()[0]}. Update macOS.")


class NativeSession(Session):
    def __init__(self, package: Package) -> None:
        import coremltools as ct

        self.package = package
        self.compute_units = ct.ComputeUnit[package.options.compute_units]
        began = time.perf_counter()
        with refusals():
            self.model = ct.models.MLModel(
                str(package.path), compute_units=self.compute_units, **package.function_choice
            )
        self.load_s = time.perf_counter() - began
        # MLModel only warns of a compiler error, and raises it at the first prediction, which is the wrong stage.
        if self.model._framework_error is not None:
            raise Refused(str(self.model._framework_error))
        if self.model.__proxy__ is None:
            raise Missing("coremltools could not reach Core ML. Install its wheel for this Python, not its source.")

    def run(self, inputs: Tensors) -> Tensors:
        return self.package.outputs(self._predict(self.package.features(inputs)))

    def bind(self, inputs: Tensors) -> Callable[[], object]:
        features = self.package.features(inputs)

        def infer() -> float | None:
            self._predict(features)
            # Core ML's own time leaves out the copying of arrays. Old releases do not measure it.
            nanoseconds = getattr(self.model, "last_predict_duration_in_nano_seconds", None)
            return nanoseconds / 1e9 if nanoseconds else None

        return infer

    def describe(self, report: Report) -> None:
        self.package.describe(report)
        report.measures["load_s"] = self.load_s  # without the conversion
        report.details["compute_units"] = self.compute_units.name
        try:
            report.placement = placement_of(self._compute_plan(), self.compute_units.name)
        except (Missing, RuntimeError) as error:
            report.details["no_compute_plan"] = str(error)

    def _predict(self, features: Tensors) -> Any:
        given = self.package.with_images(features)
        with refusals():
            return self.model.predict(given)

    def _compute_plan(self) -> Any:
        if self.package.function_name != "main":
            raise Missing("opgold reads the compute plan only of a function called main.")
        if macos_version() < FIRST_MACOS_WITH_PLAN:
            raise Missing("The compute plan needs macOS 14.4.")
        try:
            from coremltools.models.compute_plan import MLComputePlan
        except ImportError:
            raise Missing("The compute plan needs coremltools 8.1.") from None
        # The compiled model is on disk for as long as self.model lives.
        return MLComputePlan.load_from_path(self.model.get_compiled_model_path(), self.compute_units)
