"""Replays a program on coremltools' Builder, converts it, and saves it as an .mlpackage."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from opgold.errors import unknown_name
from opgold.formats.mil.options import Options
from opgold.formats.mil.program import Program, Var
from opgold.runtimes.coreml import proto
from opgold.worker.backend import Refused, refusals
from opgold.worker.job import Report, Tensors

_MODEL_FOLDER = "Data/com.apple.CoreML"


@dataclass(frozen=True)
class Package:
    """A saved .mlpackage, and the translation between its tensors and the case's."""

    path: Path
    spec: Any  # as it was read back from the file
    program: Program
    options: Options

    def read_function(self) -> proto.Function:
        return proto.read_function(self.spec, self.path / _MODEL_FOLDER)

    def features(self, inputs: Tensors) -> Tensors:
        """A case's inputs as coremltools' `predict` needs them: float32 or int32, rank 1 up, contiguous, writable."""
        given = [inputs[port.name] for port in self.program.inputs]
        return {
            feature.name: np.array(value, np.float32 if value.dtype.kind == "f" else np.int32, order="C", ndmin=1)
            for feature, value in zip(self.spec.description.input, given)
        }

    def outputs(self, predicted: Mapping[str, Any]) -> Tensors:
        """A prediction under the case's names. Only what Core ML cannot express is undone, so a wrong shape shows."""
        outputs = {}
        for feature, port in zip(self.spec.description.output, self.program.outputs):
            value = np.asarray(predicted[feature.name])
            declared = feature.type.multiArrayType
            wanted = port.dtype or ("float16" if declared.dataType == declared.FLOAT16 else None)
            if (value.dtype.name, wanted) in (("float32", "float16"), ("int32", "int64")):
                value = value.astype(wanted)
            outputs[port.name] = value.reshape(()) if port.shape == [] and value.shape == (1,) else value
        return outputs

    def describe(self, report: Report) -> None:
        report.details["minimum_deployment_target"] = self.options.minimum_deployment_target
        if self.options.compute_precision == "float16" and self._has_float16():
            report.precision = "float16"

    def _has_float16(self) -> bool:
        """A pipeline without the casting pass stays in float32, and must not get float16's tolerance."""
        from coremltools.proto.MIL_pb2 import FLOAT16

        results = (result for op in proto.main_block(self.spec).operations for result in op.outputs)
        return any(result.type.tensorType.dataType == FLOAT16 for result in results)


def build_package(program: Program, options: Options, folder: Path) -> Package:
    """Needs no Mac: nothing is compiled."""
    import coremltools as ct

    target = getattr(ct.target, options.minimum_deployment_target, None)
    if target is None:
        raise Refused(f"coremltools {ct.__version__} predates {options.minimum_deployment_target}.", predates=True)
    path = folder / "model.mlpackage"
    pipeline = _pipeline(options)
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
    ct.utils.save_spec(spec, str(path / _MODEL_FOLDER / "model.mlmodel"))
    return Package(path, ct.utils.load_spec(str(path)), program, options)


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
