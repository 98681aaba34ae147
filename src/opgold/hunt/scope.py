"""Confines the generator to what a target can be given."""

from dataclasses import replace

from opgold.engine.core import Engine
from opgold.engine.run import Run
from opgold.errors import BadInput
from opgold.formats import can_take
from opgold.formats.lite.from_onnx import RULES
from opgold.formats.mil.from_onnx.graph import LOWERINGS
from opgold.formats.onnx.text import Onnx
from opgold.hunt.draft import Scope
from opgold.sources.tests import Checking, case_test
from opgold.suite.case import Case
from opgold.suite.outcomes import Outcome
from opgold.suite.target import Target

_OLDEST_NEWEST_OPSET = 17  # a runtime that refuses this one too has another reason
_ACCELERATED = Scope(dtypes=("float32", "float16", "uint8", "int8", "bool"), plain=True)  # it would decline the rest
_LITE = Scope(frozenset({*RULES, "QuantizeLinear", "DequantizeLinear"}), ("float32",), plain=True)
# What opgold's own converters take.
_LOWERED = {"tflite": _LITE, "circle": _LITE, "mil": Scope(frozenset(LOWERINGS), ("float32", "float16"), plain=True)}


def scope_of(engine: Engine, targets: list[Target], operators: frozenset[str] | None) -> Scope:
    scope = Scope()
    for target in targets:
        engine.connect(target)
        if not can_take(formats := target.runtime.spec.formats, "onnx"):
            raise BadInput(f"hunt makes ONNX models, and {target.runtime.name} takes only {' or '.join(formats)}.")
        for taken in (formats, target.runtime.runner.spec.formats):
            if "onnx" not in taken and can_take(taken, "onnx"):
                scope = replace(next((_LOWERED[each] for each in taken if each in _LOWERED), scope), formats=taken)
        probe = _probe(engine, target, _OLDEST_NEWEST_OPSET)
        if scope == Scope() and (probe.placement or {}).get("accelerator"):
            scope = _ACCELERATED
        if probe.conversion.precision == "float16":
            scope = replace(scope, barred="float16")  # such a model counts as converted already
    if operators is not None:
        scope = replace(scope, operators=operators & (scope.operators or operators))
    for opset in range(scope.newest_opset, _OLDEST_NEWEST_OPSET, -1):
        if all(_probe(engine, each, opset).seen.outcome != Outcome.REFUSED for each in targets):
            return replace(scope, newest_opset=opset)
    return replace(scope, newest_opset=_OLDEST_NEWEST_OPSET)


def _probe(engine: Engine, target: Target, opset: int) -> Run:
    case = Case("probe", Onnx("y = Relu(x)", opset=opset), inputs={"x": [[1.0, -1.0]]})
    return engine.run(case_test(case, checking=Checking.NONE), target)
