"""Evaluates a saved ML Program with numpy. It tests what coremltools wrote, and says nothing of Core ML's kernels.

Each operation is computed in float64 and rounded to the type that the program declares for its result.
"""

from __future__ import annotations

import inspect
from typing import Any

import numpy as np

from opgold.runtimes.coreml import rule
from opgold.runtimes.coreml.kernels import KERNELS
from opgold.runtimes.coreml.package import Package
from opgold.runtimes.coreml.proto import Function, Operation, Typed
from opgold.worker.backend import Missing, Refused, Session
from opgold.worker.job import Report, Tensors

_TUPLE_PARAMETER = "values"


class EmulatedSession(Session):
    def __init__(self, package: Package) -> None:
        self.package = package
        self.function = package.read_function()
        breaches = rule.breaches(self.function)
        if breaches:
            raise Refused(f"By {rule.LABEL}: {'; '.join(breaches)}.")
        for op in self.function.operations:
            _check_emulated(op)

    def run(self, inputs: Tensors) -> Tensors:
        return self.package.outputs(evaluate(self.function, self.package.features(inputs)))

    def describe(self, report: Report) -> None:
        self.package.describe(report)


def evaluate(function: Function, features: Tensors) -> Tensors:
    values = dict(function.constants)
    last_reader = {name: op for op in function.operations for name in _operands(op)}
    with np.errstate(all="ignore"):  # infinities and NaN are results like any other
        values.update({given.name: _as_declared(features[given.name], given) for given in function.inputs})
        for op in function.operations:
            values.update(_results_of(op, values))
            for name in _operands(op).difference(function.outputs):
                if last_reader[name] is op:
                    del values[name]
    return {name: np.atleast_1d(values[name]) for name in function.outputs}  # Core ML gives a scalar as one element


def _check_emulated(op: Operation) -> None:
    """A gap in the emulator is not the converter's fault, so it is no refusal."""
    cure = "Run this case on a Mac, with the runtime coreml."
    if op.type not in KERNELS:
        raise Missing(f"coreml:emulated lacks the operation {op.type}. {cure}")
    try:
        inspect.signature(KERNELS[op.type]).bind(**op.parameters)
    except TypeError as error:
        raise Missing(f"coreml:emulated cannot tell what this {op.type} does: {error}. {cure}") from None


def _operands(op: Operation) -> set[str]:
    return {name for names in op.parameters.values() for name in names}


def _results_of(op: Operation, values: Tensors) -> Tensors:
    arguments = {
        parameter: [_widened(values[name]) for name in names]
        if parameter == _TUPLE_PARAMETER
        else _widened(values[names[0]])
        for parameter, names in op.parameters.items()
    }
    computed = KERNELS[op.type](**arguments)
    results = computed if isinstance(computed, list) else [computed]
    return {typed.name: _as_declared(result, typed) for typed, result in zip(op.results, results)}


def _widened(value: Any) -> Any:
    return value.astype(np.float64) if isinstance(value, np.ndarray) and value.dtype.kind == "f" else value


def _as_declared(value: Any, typed: Typed) -> Any:
    array = np.asarray(value).astype(typed.dtype)
    sizes_agree = all(declared in (None, size) for declared, size in zip(typed.shape, array.shape))
    if array.ndim != len(typed.shape) or not sizes_agree:
        raise Refused(
            f"The saved program is inconsistent: it declares {typed.name} as {typed.shape}, "
            f"and opgold's emulator gets {array.shape} from its operands."
        )
    return array
