"""A Python whose real coremltools believes that it is on a Mac. Arguments: a JSON file of settings, then Python's own.

Only `coremltools.libcoremlpython` is replaced. It keeps to the signatures and limits of the real binding, and its
numbers come from opgold's emulator, so it tests opgold's logic and is no evidence about Core ML.
"""

import json
import runpy
import sys
import types
from pathlib import Path

import numpy as np

SETTINGS = Path(sys.argv[1])
ARGUMENTS = sys.argv[sys.argv.index("-u") + 1 :]


def setting(name):
    return json.loads(SETTINGS.read_text())[name]


def read_function(package):
    from opgold.runtimes.coreml import proto

    return proto.read_function(ct.utils.load_spec(package), Path(package, "Data/com.apple.CoreML"))


class DeviceProxy:
    pass


class PlanProxy:
    def __init__(self, package, compute_units):
        self.compute_units = compute_units
        names = ["const", *(f"ios16.{op.type}" for op in read_function(package).operations)]
        operations = [plans.MLModelStructureProgramOperation({}, name, [], [], None) for name in names]
        main = plans.MLModelStructureProgramFunction([], plans.MLModelStructureProgramBlock([], operations, []))
        self.model_structure = plans.MLModelStructure(None, plans.MLModelStructureProgram({"main": main}), None)

    def get_compute_device_usage_for_mlprogram_operation(self, operation):
        name = operation.operator_name.removeprefix("ios16.")
        if name == "const":
            return None
        cpu, engine = devices.MLCPUComputeDevice(DeviceProxy()), devices.MLNeuralEngineComputeDevice(DeviceProxy())
        supported = [cpu] if name in setting("unsupported") or self.compute_units == "CPU_ONLY" else [cpu, engine]
        return plans.MLComputePlanDeviceUsage(cpu if name in setting("not_worth_it") else supported[-1], supported)


class ModelProxy:
    def __init__(self, path, compute_units, function_name, optimization_hints, asset):
        assert compute_units in ("ALL", "CPU_ONLY", "CPU_AND_GPU", "CPU_AND_NE")
        self.path, self.function = path, read_function(path)
        for op in self.function.operations:
            for name in setting("required") if op.type.startswith("conv") else ():
                if name not in op.parameters:
                    raise RuntimeError(f"Error compiling model: \"Required param '{name}' is missing\".")
            if op.type.startswith("conv") and "groups" not in op.parameters:
                op.parameters["groups"], self.function.constants["one"] = ["one"], np.array(1)
            pad_types = [self.function.constants[name] for name in op.parameters.get("pad_type", ())]
            if self.function.opset == "CoreML5" and "same_lower" in pad_types:
                raise RuntimeError('Error compiling model: "Unexpected value for parameter pad_type".')

    def predict(self, features, state):
        from opgold.runtimes.coreml.emulator import evaluate

        for value in features.values():
            if value.dtype not in (np.float32, np.int32) or not value.ndim or not value.flags.writeable:
                raise RuntimeError(f"Unsupported array: {value.dtype}{value.shape}")
        if setting("prediction_fails"):
            raise RuntimeError("Unable to compute the prediction using ML Program.")
        outputs = evaluate(self.function, features)
        return {name: value.astype("f") if value.dtype == np.float16 else value for name, value in outputs.items()}

    def get_compiled_model_path(self):
        return self.path + ".mlmodelc"

    def get_last_predict_duration_in_nano_seconds(self):
        return setting("nanoseconds")

    @staticmethod
    def maximum_supported_specification_version():
        return setting("newest_specification")

    @staticmethod
    def get_compute_plan(compiled_path, compute_units):
        assert compiled_path.endswith(".mlmodelc")
        if setting("plan_fails"):
            raise RuntimeError("Failed to load compute plan, with unknown error.")
        return plans.MLComputePlan(PlanProxy(compiled_path.removesuffix(".mlmodelc"), compute_units))


binding = sys.modules["coremltools.libcoremlpython"] = types.ModuleType("libcoremlpython")
binding._MLModelProxy, binding._MLComputePlanProxy = ModelProxy, PlanProxy
binding._MLCPUComputeDeviceProxy = binding._MLNeuralEngineComputeDeviceProxy = DeviceProxy

import coremltools as ct  # noqa: E402
from coremltools.models import compute_device as devices  # noqa: E402
from coremltools.models import compute_plan as plans  # noqa: E402

ct.models.utils._macos_version = ct.models.model._macos_version = lambda: tuple(setting("macos"))
sys.platform, sys.argv = "darwin", ARGUMENTS
runpy.run_path(ARGUMENTS[0], run_name="__main__")
