"""Everything that runs the oracle. Arguments and replies are plain data, so that they can cross to another process."""

from dataclasses import asdict, replace
from typing import Any

import onnx

from opgold.formats.onnx.graphs import read_onnx
from opgold.golden.close_calls import leeway
from opgold.golden.evaluators import Exact, Half, Native
from opgold.golden.oracle import OracleFailed, trace
from opgold.golden.unknown import Unknown
from opgold.golden.walk import Walk
from opgold.worker.job import Artifact, Tensors


def answer(question: str, model: Artifact, inputs: Tensors, seconds: float, **arguments: Any) -> Any:
    return _QUESTIONS[question](read_onnx(model), inputs, seconds, **arguments)


def _exact(model: onnx.ModelProto, inputs: Tensors, seconds: float) -> dict[str, Any]:
    return {
        name: {"unknown": asdict(replace(value, dtype=None))} if isinstance(value, Unknown) else {"value": value}
        for name, value in Walk(model, Exact, seconds).outputs(inputs).items()
    }


def _rough(model: onnx.ModelProto, inputs: Tensors, seconds: float, precision: str | None) -> Tensors:
    outputs = Walk(model, Half if precision == "float16" else Native, seconds).outputs(inputs)
    return {name: value for name, value in outputs.items() if not isinstance(value, Unknown)}


def _leeway(model: onnx.ModelProto, inputs: Tensors, seconds: float, precision: str | None, exact: Tensors) -> Tensors:
    return leeway(model, inputs, exact, precision, seconds)


def _trace(model: onnx.ModelProto, inputs: Tensors, seconds: float) -> Tensors | None:
    """Every value of the main graph, or None unless all are known."""
    try:
        return trace(model, inputs)
    except OracleFailed:
        return None


_QUESTIONS: dict[str, Any] = {"trace": _trace, "exact": _exact, "rough": _rough, "leeway": _leeway}
