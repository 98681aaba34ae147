"""Replays a program on coremltools' Builder, converts it, and saves it as an .mlpackage."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from opgold.errors import unknown_name
from opgold.formats.mil.options import Options
from opgold.formats.mil.program import Port, Program, Var
from opgold.formats.mlpackage.manifest import spec_path
from opgold.runtimes.coreml import proto
from opgold.worker.backend import Missing, Refused, refusals
from opgold.worker.job import Report, Tensors

# What Core ML's Python binding gives, and the type that it stands for.
_NARROWED = (("float32", "float16"), ("int32", "int64"))
_WIDENED = ("bool", "int8", "uint8", "int16")  # these are int32 at a model's edges


@dataclass(frozen=True)
class Package:
    """A saved .mlpackage, and the translation between its tensors and the case's."""

    path: Path
    spec: Any  # as it was read back from the file
    options: Options
    # By Core ML's name for each.
    input_ports: Mapping[str, Port]
    output_ports: Mapping[str, Port]
    function_name: str = "main"
    images: Mapping[str, str] = field(default_factory=dict)  # the colour space of each input that is one

    @property
    def function_choice(self) -> dict[str, str]:
        """For coremltools' loaders, whose old releases know of one function only."""
        return {"function_name": self.function_name} if getattr(self.spec.description, "functions", None) else {}

    def read_function(self) -> proto.Function:
        return proto.read_function(self.spec, spec_path(self.path).parent, self.function_name)

    def features(self, inputs: Tensors) -> Tensors:
        """A case's inputs as coremltools' `predict` needs them: float32 or int32, rank 1 up, contiguous, writable."""
        given = {name: inputs[port.name] for name, port in self.input_ports.items()}
        return {
            name: np.array(value, np.float32 if value.dtype.kind == "f" else np.int32, order="C", ndmin=1)
            for name, value in given.items()
        }

    def with_images(self, features: Tensors) -> Tensors:
        """Core ML takes an image as Pillow's, and hands the program its channels first."""
        return {**features, **{name: _image(features[name][0], space) for name, space in self.images.items()}}

    def outputs(self, predicted: Mapping[str, Any]) -> Tensors:
        """A prediction under the case's names. Only what Core ML cannot express is undone, so a wrong shape shows."""
        outputs = {}
        for name, port in self.output_ports.items():
            value = predicted[name]
            if isinstance(value, dict):  # a classifier's probabilities
                value = np.array([[value[label] for label in proto.class_labels(self.spec, self.function_name)]], "f")
            value = np.asarray(value)
            widened = value.dtype == np.int32 and port.dtype in _WIDENED and (value.astype(port.dtype) == value).all()
            if widened or (value.dtype.name, port.dtype) in _NARROWED:
                value = value.astype(port.dtype)
            outputs[port.name] = value.reshape(()) if port.shape == [] and value.shape == (1,) else value
        return outputs

    def describe(self, report: Report) -> None:
        report.details["minimum_deployment_target"] = self.options.minimum_deployment_target
        if self.options.compute_precision == "float16" and self._has_float16():
            report.precision = "float16"

    def _has_float16(self) -> bool:
        """A pipeline without the casting pass stays in float32, and must not get float16's tolerance."""
        from coremltools.proto.MIL_pb2 import FLOAT16

        if not self.spec.HasField("mlProgram"):  # Core ML chooses the precision of a neural network's layers
            return self.options.compute_units != "CPU_ONLY"
        results = (result for op in proto.main_block(self.spec, self.function_name).operations for result in op.outputs)
        return any(result.type.tensorType.dataType == FLOAT16 for result in results)


def _image(planes: Any, colour_space: str) -> Any:
    try:
        from PIL import Image
    except ImportError:
        raise Missing("coremltools passes an image through Pillow. Install it: pip install pillow") from None
    if colour_space == "GRAYSCALE_FLOAT16":
        return Image.fromarray(planes[0])
    pixels = np.moveaxis(planes[::-1] if colour_space == "BGR" else planes, 0, -1).astype(np.uint8, order="C")
    return Image.fromarray(pixels[..., 0] if colour_space == "GRAYSCALE" else pixels)


def build_package(program: Program, options: Options, folder: Path) -> Package:
    """Needs no Mac: nothing is compiled."""
    import coremltools as ct

    target = getattr(ct.target, options.minimum_deployment_target, None)
    if target is None:
        raise Refused(f"coremltools {ct.__version__} predates {options.minimum_deployment_target}.", predates=True)
    path = folder / "model.mlpackage"
    pipeline = _pipeline(options)
    restart_block_names()
    built = _replay(program, target)
    with refusals():
        model = ct.convert(
            built,
            convert_to="mlprogram",
            minimum_deployment_target=target,
            compute_precision=ct.precision[options.compute_precision.upper()],
            pass_pipeline=pipeline,
            package_dir=str(path),
            skip_model_load=True,
        )
    spec = model.get_spec()
    proto.edit(spec, program.edits)
    ct.utils.save_spec(spec, str(spec_path(path)))
    spec = ct.utils.load_spec(str(path))
    inputs = {feature.name: port for feature, port in zip(spec.description.input, program.inputs)}
    outputs = {}
    for feature, port in zip(spec.description.output, program.outputs):
        declared = feature.type.multiArrayType
        half = "float16" if declared.dataType == declared.FLOAT16 else None
        outputs[feature.name] = replace(port, dtype=port.dtype or half)
    return Package(path, spec, options, inputs, outputs)


def restart_block_names() -> None:
    """coremltools numbers blocks across conversions, so a refusal that names one would differ from run to run."""
    from coremltools.converters.mil.mil import Block

    Block.counter = 0


def _pipeline(options: Options) -> Any:
    import coremltools as ct

    if options.pass_pipeline is None and not options.removed:
        return None
    for name in {*(options.pass_pipeline or ()), *options.removed}.difference(all_passes()):
        raise unknown_name("pass of coremltools", name, all_passes())
    pipeline = ct.PassPipeline.DEFAULT if options.pass_pipeline is None else ct.PassPipeline.EMPTY
    for name in options.pass_pipeline or ():
        pipeline.append_pass(name)
    pipeline.remove_passes(options.removed)
    return pipeline


def all_passes() -> list[str]:
    from coremltools.converters.mil.mil.passes.pass_registry import PASS_REGISTRY

    return list(PASS_REGISTRY.passes)


def _replay(program: Program, target: Any) -> Any:
    from coremltools.converters.mil import mil

    placeholders = {
        port.var: mil.Builder.placeholder(
            tuple(port.shape or [1]), dtype=mil.types.numpy_type_to_builtin_type(np.dtype(port.dtype))
        )
        for port in program.inputs
    }
    with mil.Function(placeholders, opset_version=target) as main:
        known = dict(main.inputs)
        for call in program.calls:
            if not hasattr(mil.Builder, call.op):
                raise ValueError(f"This release's Builder has no operation {call.op!r}. Check its spelling.")
            arguments = {name: _argument(value, known) for name, value in call.arguments.items()}
            with refusals():
                results = getattr(mil.Builder, call.op)(name=call.results[0], **arguments)
            results = results if isinstance(results, (list, tuple)) else [results]
            if len(results) != len(call.results):
                raise ValueError(f"{call.op} gives {len(results)} results here. Assign each to a name.")
            known.update(zip(call.results, results))
        main.set_outputs([known[port.var] for port in program.outputs])
    built = mil.Program()
    with refusals():
        built.add_function("main", main)
    return built


def _argument(value: Any, known: Mapping[str, Any]) -> Any:
    if isinstance(value, Var):
        return known[value.name]
    if isinstance(value, list):
        return [_argument(item, known) for item in value]
    return value[()] if isinstance(value, np.ndarray) and not value.ndim else value
