"""The words in which a provider's conditions are written. A rule gives its objection to a node, or None."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Optional

from onnx import TensorProto

from opgold.runtimes.onnxruntime.prediction.graph import Node, Value

Rule = Callable[[Node], Optional[str]]
FLOAT, FLOAT16, BOOL = TensorProto.FLOAT, TensorProto.FLOAT16, TensorProto.BOOL
UINT8, INT8, INT32, INT64 = TensorProto.UINT8, TensorProto.INT8, TensorProto.INT32, TensorProto.INT64

NO_OPERATOR = "The provider lacks the operator"
NO_SHAPE = "An input has no known shape"
DYNAMIC = "An input has a dynamic shape"
EXTERNAL = "Its weights are external data"


def by_operator(table: Mapping[str, Sequence[Rule]]) -> dict[str, list[Rule]]:
    """A key names one or more operators, and an operator gets the rules of every key that names it."""
    rules: dict[str, list[Rule]] = {}
    for names, own in table.items():
        for name in names.split():
            rules.setdefault(name, []).extend(own)
    return rules


def first_objection(rules: Iterable[Rule], node: Node) -> str | None:
    return next(filter(None, (rule(node) for rule in rules)), None)


def needs(test: Callable[[Node], object], objection: str) -> Rule:
    return lambda node: None if test(node) else objection


def when(test: Callable[[Node], object], *rules: Rule) -> Rule:
    return lambda node: first_objection(rules, node) if test(node) else None


def type_objection(value: Value | None, allowed: Sequence[int], side: str = "Input") -> str | None:
    """It begins as the providers' own line does, so that one search finds both."""
    if value is None or value.type in allowed:
        return None
    name = "float32" if value.type == FLOAT else TensorProto.DataType.Name(value.type).lower()
    return f"{side} type: [{value.type}] ({name}) is not supported"


def takes(*types: int, at: int = 0) -> Rule:
    return lambda node: type_objection(node.input(at), types)


def gives(*types: int) -> Rule:
    return lambda node: type_objection(node.outputs[0], types, "Output")


def rank(low: int, high: int | None = None, at: int = 0) -> Rule:
    wanted = str(low) if high is None else f"at most {high}" if low == 0 else f"{low} to {high}"
    return needs(lambda node: low <= len(node.dims(at)) <= (high or low), f"The rank of an input must be {wanted}")


def constant(what: str, *positions: int) -> Rule:
    """An optional input may be absent instead."""
    return needs(
        lambda node: all(value.constant for value in map(node.input, positions) if value), f"{what} must be constant"
    )


def attribute(name: str, *allowed: Any, default: Any = None) -> Rule:
    """ONNX Runtime fills in most defaults. For one that it does not, the first allowed value stands."""
    absent = allowed[0] if default is None else default
    wanted = " or ".join(map(str, allowed))
    return needs(lambda node: node.attributes.get(name, absent) in allowed, f"{name} must be {wanted}")


def opset_from(first: int) -> Rule:
    return needs(lambda node: node.opset >= first, f"The opset must be {first} or later")


def has(name: str, value: Any) -> Callable[[Node], bool]:
    return lambda node: bool(node.attributes.get(name) == value)


def undilated(node: Node) -> bool:
    return set(node.attributes.get("dilations", ())) <= {1}


def resized_to(node: Node) -> list[float]:
    """The factor of each axis of a Resize, whichever way it is given. A dynamic size has the factor 0."""
    axes = [axis % len(node.x.dims) for axis in node.attributes.get("axes", range(len(node.x.dims)))]
    from_sizes = (size / (node.x.dims[axis] or float("inf")) for axis, size in zip(axes, node.numbers(3)))
    factors = dict(zip(axes, node.numbers(2) or from_sizes))
    return [factors.get(axis, 1) for axis in range(len(node.x.dims))]


def _bias_is_a_row(node: Node) -> bool:
    columns = node.dims(1)[0 if node.attributes.get("transB") else 1]
    return node.input(2) is None or node.dims(2) in ((columns,), (1, columns))


def _is_embedded(value: Value) -> bool:
    return not any(each and each.external for each in (value, *(value.quantisation or ())))


embedded = needs(lambda node: all(map(_is_embedded, node.given)), EXTERNAL)
static = needs(lambda node: node.x.static, DYNAMIC)
one_output = needs(lambda node: len(node.outputs) == 1, "Only the first output is supported")
bias_is_a_row = needs(_bias_is_a_row, "The bias must be one row")
PLAIN_GEMM = (attribute("transA", 0), attribute("alpha", 1), attribute("beta", 1))
PLAIN_POOL = (
    attribute("storage_order", 0),
    needs(undilated, "Dilations are not supported"),
    one_output,
)
PLAIN_PADS = (
    opset_from(11),
    constant("The pads, their value and their axes", 1, 2, 3),
    needs(lambda node: min(node.numbers(1), default=0) >= 0, "Negative pads are not supported"),
)
PLAIN_SLICE = (
    opset_from(10),
    static,
    constant("The bounds of a slice", 1, 2, 3, 4),
    needs(lambda node: 0 not in node.outputs[0].dims, "An empty slice is not supported"),
)
