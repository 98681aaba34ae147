"""Opens a user's own .mlpackage, which is run as it is."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from opgold.errors import BadInput
from opgold.formats.mil.options import Options
from opgold.formats.mil.program import Port
from opgold.formats.mlpackage.manifest import spec_path
from opgold.runtimes.coreml.package import Package
from opgold.worker.backend import Missing, Refused
from opgold.worker.job import Artifact, Job, Tensors

_TARGETS = {6: "iOS15", 7: "iOS16", 8: "iOS17", 9: "iOS18", 10: "iOS26"}  # by the specification's version


@dataclass(frozen=True)
class ShippedPackage(Package):
    arrays: dict[str, Any] = field(default_factory=dict)  # the declared type of each input that is one

    def features(self, inputs: Tensors) -> Tensors:
        if lacking := [port.name for port in self.input_ports.values() if port.name not in inputs]:
            raise BadInput(f"{self.path.name} takes {', '.join(lacking)}, which the case does not give. Add it.")
        for name, array in self.arrays.items():
            _check_allowed(name, list(inputs[self.input_ports[name].name].shape), array)
        return super().features(inputs)


def options_of(job: Job) -> Options:
    """Those that it was converted with, as far as they matter to running it."""
    converted_here = "ends" in job.model.meta  # by a converter under test, which took the case's options
    for name in () if converted_here else job.options.keys() - {"compute_units"}:
        raise BadInput(f"{name} is an option for converting, and an .mlpackage is converted already. Leave it out.")
    version = _read_spec(job.model).specificationVersion
    if version > max(_TARGETS):
        raise Missing(f"This package has version {version} of Core ML's specification. Upgrade opgold.")
    target = _TARGETS[max(version, min(_TARGETS))]
    options = replace(Options.of(job.options), minimum_deployment_target=target)
    return options if converted_here else replace(options, compute_precision="float16")


def open_package(model: Artifact, options: Options) -> Package:
    import coremltools as ct

    spec = _read_spec(model)
    if not hasattr(ct.target, target := options.minimum_deployment_target):
        raise Refused(f"coremltools {ct.__version__} predates {target}.", predates=True)
    functions = {each.name: each for each in getattr(spec.description, "functions", ())}
    name = (model.meta.get("signature") or spec.description.defaultFunctionName) if functions else "main"
    described = functions.get(name, spec.description)
    if getattr(described, "state", None):
        raise Missing("opgold does not run a Core ML model that keeps state. Convert it with its state as inputs.")
    label = described.predictedFeatureName
    outputs = [each for each in described.output if each.name != label]
    labelled = ["dictionaryType"] if label and spec.HasField("mlProgram") else []
    for features, kinds in ((described.input, ["imageType"]), (outputs, labelled)):
        for each in features:
            if (kind := each.type.WhichOneof("Type")) not in ("multiArrayType", *kinds):
                raise Missing(f"opgold cannot pass {each.name}, which is a {kind}. Convert it as a TensorType.")
    images = {each.name: each.type.imageType for each in described.input if each.type.HasField("imageType")}
    ends = model.meta.get("ends", ((), ()))
    return ShippedPackage(
        Path(str(model.path)),
        spec,
        options,
        _ports(described.input, ends[0]),
        _ports(outputs, ends[1]),
        name,
        {key: image.ColorSpace.Name(image.colorSpace) for key, image in images.items()},
        {each.name: each.type.multiArrayType for each in described.input if each.name not in images},
    )


def _read_spec(model: Artifact) -> Any:
    from coremltools.proto.Model_pb2 import Model
    from google.protobuf.message import DecodeError

    path = spec_path(Path(str(model.path)))
    try:
        return Model.FromString(path.read_bytes())
    except DecodeError:
        raise BadInput(f"{path} is a damaged Core ML model. Export or download it again.") from None


def _ports(features: Any, ends: Any) -> dict[str, Port]:
    """`ends` has the name, dtype and shape that each had in the original, if a converter under test says so."""
    if len(ends) != len(features):
        return {each.name: _port(each) for each in features}
    return {each.name: Port(name, each.name, dtype, shape) for each, (name, dtype, shape) in zip(features, ends)}


def _port(feature: Any) -> Port:
    array = feature.type.multiArrayType
    return Port(feature.name, feature.name, "float16" if array.dataType == array.FLOAT16 else None)


def _check_allowed(name: str, shape: list[int], array: Any) -> None:
    """Core ML would refuse any other shape, through no fault of its own, and the emulator would not."""
    if ranges := [(each.lowerBound, each.upperBound) for each in array.shapeRange.sizeRanges]:
        fits = len(ranges) == len(shape) and all(
            low <= size and (high < 0 or size <= high) for size, (low, high) in zip(shape, ranges)
        )
        allowed = "[" + ", ".join(f"{low}..{'' if high < 0 else high}" for low, high in ranges) + "]"
    else:
        choices = [list(each.shape) for each in array.enumeratedShapes.shapes] or [list(array.shape)]
        fits, allowed = (shape or [1]) in choices, " or ".join(map(str, choices))
    if not fits:
        raise BadInput(f"The package takes {name!r} as {allowed}, not {shape}. Choose its shape with --shape.")
