"""ONNX Runtime's `quantize_static` and `quantize_dynamic`."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from opgold.errors import BadInput, unknown_name
from opgold.formats.onnx.loading import load_model
from opgold.runtimes.named import check_names, node_names, operator_names, taking
from opgold.worker.backend import Backend, Context
from opgold.worker.job import Artifact, Job, Tensors
from opgold.worker.options import Kinds, checked

_DYNAMIC: Kinds = {
    **dict.fromkeys(("per_channel", "reduce_range"), bool),
    **dict.fromkeys(("op_types_to_quantize", "nodes_to_quantize", "nodes_to_exclude"), list),
    "weight_type": str,
    "extra_options": dict,
}
_STATIC: Kinds = {**dict.fromkeys(("quant_format", "activation_type", "calibrate_method"), str), "calibration": object}
OPTIONS = {"dynamic": _DYNAMIC, "static": {**_DYNAMIC, **_STATIC}}
# The options that name a member of one of the quantiser's enumerations.
ENUMERATIONS = {
    "weight_type": "QuantType",
    "activation_type": "QuantType",
    "quant_format": "QuantFormat",
    "calibrate_method": "CalibrationMethod",
}


class Quantiser(Backend):
    def __init__(self, variant: str) -> None:
        import onnx
        from onnxruntime import quantization

        super().__init__(variant)
        self.onnx, self.quantization = onnx, quantization

    def convert(self, job: Job, context: Context) -> tuple[Artifact, str | None]:
        options = checked(job.options, OPTIONS[self.variant], f"{self.variant} quantisation")
        arguments = {key: self._argument(key, value) for key, value in options.items() if key != "calibration"}
        if self.variant == "static":
            arguments["calibration_data_reader"] = _Reader(calibration(job))
        folder = context.scratch()  # it writes beside the model that it is given
        self.onnx.save(model := load_model(job.model), str(folder / "model.onnx"))
        check_names(options, self._choices(model, options))
        with taking(options):
            quantise = getattr(self.quantization, f"quantize_{self.variant}")
            quantise(str(folder / "model.onnx"), str(folder / "quantised.onnx"), **arguments)
        return Artifact("onnx", (folder / "quantised.onnx").read_bytes()), self._precision(options)

    def _choices(self, model: Any, options: Mapping[str, Any]) -> dict[str, Collection[str]]:
        nodes = node_names(model)
        nodes |= {f"{node.name}_MatMul" for node in model.graph.node if node.op_type == "Gemm"}  # as it renames them
        # It has no list of its extra options, but its source has to spell each that it reads.
        files = Path(self.quantization.__file__).parent.rglob("*.py") if "extra_options" in options else ()
        spelt = {word for file in files for word in re.findall(r'"([A-Z]\w+)"', file.read_text("utf-8"))}
        operators = operator_names(model) | set(self.quantization.registry.QLinearOpsRegistry)
        return {
            **dict.fromkeys(("nodes_to_quantize", "nodes_to_exclude"), nodes),
            "op_types_to_quantize": operators,
            "extra_options": spelt - operators,
        }

    def _argument(self, key: str, value: Any) -> Any:
        if key not in ENUMERATIONS:
            return value
        members = getattr(self.quantization, ENUMERATIONS[key]).__members__
        if value not in members:
            raise unknown_name(key, value, members)
        return members[value]

    def _precision(self, options: Mapping[str, Any]) -> str:
        """Its coarsest type."""
        weights, activations = (
            int(re.findall(r"\d+", options.get(key, "QInt8"))[0]) for key in ("weight_type", "activation_type")
        )
        bits = min(weights - options.get("reduce_range", False), activations)
        return f"int{bits}" if self.variant == "static" else f"dynamic int{bits}"


def calibration(job: Job) -> list[Tensors]:
    """The option's samples, given as they are or as a folder of .npz files. Without it, the job's own inputs."""
    given = job.options.get("calibration", [job.inputs])
    samples = [dict(np.load(path)) for path in sorted(Path(given).glob("*.npz"))] if isinstance(given, str) else given
    fit = isinstance(samples, (list, tuple)) and all(
        isinstance(each, dict) and each.keys() == job.inputs.keys() for each in samples
    )
    if not (samples and fit):
        raise BadInput(
            f"The option calibration takes a folder of .npz files, or a list of samples. Each must hold the inputs "
            f"{', '.join(job.inputs)}, by name."
        )
    return [{name: np.asarray(each[name], job.inputs[name].dtype) for name in each} for each in samples]


class _Reader:
    def __init__(self, samples: list[Tensors]) -> None:
        self._samples = iter(samples)

    def get_next(self) -> Tensors | None:
        return next(self._samples, None)
