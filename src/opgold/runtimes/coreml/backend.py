"""Core ML through coremltools: the real thing on macOS, and an emulation of the saved package anywhere."""

from __future__ import annotations

import gc
import inspect
import sys
from importlib import import_module
from typing import Any

from opgold.formats.mil.options import FIRST_MACOS, Options
from opgold.formats.mil.program import Program
from opgold.runtimes.coreml import native, rule, shipped
from opgold.runtimes.coreml.emulator import EmulatedSession
from opgold.runtimes.coreml.package import Package, all_passes, build_package
from opgold.worker.backend import Backend, Context, Missing, Session
from opgold.worker.job import Artifact, Job

_MAX_LISTED_VALUES = 16


class CoreMlBackend(Backend):
    def __init__(self, variant: str) -> None:
        super().__init__(variant)
        self.emulated = variant == "emulated"
        if not self.emulated and sys.platform != "darwin":
            raise Missing("Apple's compiler and Core ML exist only on a Mac. Run it there; coreml:emulated runs here.")
        import coremltools

        self.ct = coremltools
        try:
            import_module("coremltools.libmilstoragepython")
        except ImportError as error:
            raise Missing(
                f"This coremltools cannot save an ML Program ({error}). Install a release that has a wheel "
                "for this platform and Python."
            ) from error
        gc.freeze()  # each conversion collects garbage, and would spend half of its time on coremltools' own objects

    def version(self) -> str:
        return str(self.ct.__version__)

    def facts(self) -> dict[str, Any]:
        return {} if self.emulated else {"macos": list(native.macos_version())}

    def load(self, job: Job, context: Context) -> Session:
        options = self.options_of(job)
        if not self.emulated:
            native.check_macos(options)
        package = self.convert_to_package(job.model, options, context)
        context.stage("load")
        return EmulatedSession(package) if self.emulated else native.NativeSession(package)

    def options_of(self, job: Job) -> Options:
        return shipped.options_of(job) if job.model.format == "mlpackage" else Options.of(job.options)

    def convert_to_package(self, model: Artifact, options: Options, context: Context) -> Package:
        if model.format == "mlpackage":
            return shipped.open_package(model, options)
        context.stage("convert")
        return build_package(Program.from_artifact(model), options, context.scratch())

    def action_inspect(self, context: Context, model: Artifact, **options: Any) -> dict[str, Any]:
        """What the saved package holds, and its breaches of opgold's rule. Only small constants show their value."""
        function = self.convert_to_package(model, Options(**options), context).read_function()

        def shown(name: str) -> Any:
            value = function.constants.get(name)
            if value is None or isinstance(value, str):
                return value
            return value.tolist() if value.size <= _MAX_LISTED_VALUES else None

        operations = [
            {
                "type": op.type,
                "dtype": op.results[0].dtype.name,
                "parameters": {parameter: shown(names[0]) for parameter, names in op.parameters.items()},
            }
            for op in function.operations
        ]
        return {"operations": operations, "breaches": rule.breaches(function)}

    def action_list_passes(self, context: Context) -> list[str]:
        return all_passes()

    def action_documentation(self, context: Context, operation: str) -> dict[str, str]:
        """An operation's docstrings, from which Apple's reference is generated, by the opset that they stand under."""
        from coremltools.converters.mil.mil.ops.registry import SSAOpRegistry

        classes = set(SSAOpRegistry.core_ops[operation].values())
        return {
            opset: inspect.getdoc(definition) or ""
            for opset in FIRST_MACOS
            for definition in classes
            if opset in definition.__module__.split(".")
        }
