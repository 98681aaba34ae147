"""The conditions on which the NNAPI provider takes a node that it has a builder for.

They restate onnxruntime/core/providers/nnapi, for API level 30 or later.
"""

from __future__ import annotations

from collections.abc import Sequence

from opgold.runtimes.onnxruntime.prediction import rules as r
from opgold.runtimes.onnxruntime.prediction.graph import Node, Value
from opgold.runtimes.onnxruntime.prediction.partitions import Unit
from opgold.runtimes.onnxruntime.prediction.quantised import as_units
from opgold.runtimes.onnxruntime.prediction.rules import FLOAT, INT8, INT32, UINT8

_WEIGHTED = ("Conv", "Gemm", "MatMul")
_QUANTISED = (*_WEIGHTED, "Add", "Mul", "AveragePool", "Concat", "Reshape", "Resize", "Softmax", "Transpose")
_PASS_UINT8_ON = ("Concat", "MaxPool", "Resize", "Transpose")


class Nnapi:
    def __init__(self, listed: frozenset[str]) -> None:
        self._listed = listed

    def units(self, nodes: Sequence[Node]) -> list[Unit]:
        return [Unit(node, members, self._objection(node, members)) for node, members in as_units(nodes)]

    def objection_to_group(self, group: Sequence[Unit]) -> str | None:
        nodes = [member for unit in group for member in unit.members]
        if len(nodes) == 1 and nodes[0].operator in ("Flatten", "Identity", "Reshape"):
            return "Its partition would do too little to be worth the hand-over"
        if all(value.constant or value.producer in nodes for node in nodes for value in node.reads):
            return "Its partition would have only constant inputs"
        return None

    def _objection(self, node: Node, members: Sequence[Node]) -> str | None:
        if any(f"{each.domain}:{each.operator}" not in self._listed for each in members):
            return r.NO_OPERATOR
        if len(members) > 1 and node.operator not in _QUANTISED:
            return "The provider lacks the operator between DequantizeLinear and QuantizeLinear"
        return r.first_objection([*_GENERAL, *_OWN.get(node.operator, ())], node)


def _types(node: Node) -> str | None:
    if not (node.x.quantisation or node.outputs[0].quantisation):
        if node.x.type == UINT8 and node.operator in _PASS_UINT8_ON:
            return None if node.x.producer else "A uint8 input of the graph has no scale"
        return r.type_objection(node.x, [FLOAT])
    if node.operator in _WEIGHTED:
        objections = [_activation(node.x), _weights(node, node.given[1])]
    else:
        objections = [_activation(value) for value in node.given if value.quantisation]
    objections += [_activation(value, "Output") for value in node.outputs if value.quantisation]
    return next(filter(None, objections), None)


def _activation(value: Value, side: str = "Input") -> str | None:
    return r.type_objection(value, [UINT8], side) or _parameters(value, per_channel=False)


def _weights(node: Node, value: Value) -> str | None:
    signed = value.type == INT8
    objection = r.type_objection(value, [UINT8, INT8]) or _parameters(value, signed and node.operator == "Conv")
    return objection or ("int8 weights must have the zero point 0" if signed and any(_pair(value)[1]) else None)


def _parameters(value: Value, per_channel: bool) -> str | None:
    if not all(each.constant for each in value.quantisation or () if each):
        return "Scales and zero points must be constant"
    return "Only int8 weights of a Conv can be per channel" if len(_pair(value)[0]) > 1 and not per_channel else None


def _pair(value: Value) -> tuple[list[float], list[int]]:
    scale, zero = value.quantisation or (None, None)
    return scale.numbers if scale else [], zero.numbers if zero else [0]


def _is_batched(node: Node) -> bool:
    a, b = node.dims(0), node.dims(1)
    return not node.x.quantisation and len(a) == len(b) > 2 and a[:-2] == b[:-2]


def _is_a_relu(node: Node) -> bool:
    limits = [*node.numbers(1), *node.numbers(2)] or [node.attributes.get("min"), node.attributes.get("max")]
    return limits in ([0, 6], [-1, 1])


def _is_quantised(node: Node) -> bool:
    return node.x.quantisation is not None


def _resizes_an_image(node: Node) -> bool:
    factors = r.resized_to(node)
    return factors[0] == 1 and 1 in (factors[1], factors[3])


_GENERAL = (
    r.needs(lambda node: all(value.shape is not None for value in node.given), r.NO_SHAPE),
    r.needs(lambda node: all(value.static for value in node.given), r.DYNAMIC),
    _types,
    r.embedded,
)
_TRANSFORMATION = "coordinate_transformation_mode"
_OWN = r.by_operator(
    {
        "Add Sub Mul Div Pow PRelu": [r.rank(0, 4), r.rank(0, 4, at=1)],
        "Pow": [r.takes(FLOAT, at=1)],
        "Concat Flatten Gather Pad ReduceMean Reshape Slice Squeeze Transpose Unsqueeze": [r.rank(1, 4)],
        "BatchNormalization": [r.one_output, r.rank(0, 4), r.constant("The statistics", 1, 2, 3, 4)],
        "AveragePool MaxPool GlobalAveragePool GlobalMaxPool": [
            r.rank(4),
            r.attribute("count_include_pad", 0),
            r.attribute("ceil_mode", 0),
            *r.PLAIN_POOL,
        ],
        "AveragePool": [
            r.needs(lambda node: _pair(node.x) == _pair(node.outputs[0]), "Input and output must share their scale")
        ],
        "Conv": [
            r.constant("The weights", 1),
            r.rank(4),
            r.when(_is_quantised, r.constant("The bias", 2)),
            r.when(
                lambda node: node.attributes.get("group", 1) != 1 and node.dims(1)[1] != 1,
                r.needs(r.undilated, "Dilations are not supported in groups"),
            ),
        ],
        "Gemm": [
            *r.PLAIN_GEMM,
            r.when(lambda node: not node.attributes.get("transB"), r.constant("The weights", 1)),
            r.bias_is_a_row,
        ],
        "MatMul": [
            r.when(
                lambda node: not _is_batched(node),
                r.needs(
                    lambda node: len(node.dims(0)) == len(node.dims(1)) == 2,
                    "The inputs must be two matrices, or two equal batches of them",
                ),
                r.constant("The weights", 1),
            )
        ],
        "Cast": [r.gives(FLOAT, INT32)],
        "Clip": [r.constant("The limits", 1, 2), r.needs(_is_a_relu, "The limits must be 0 and 6, or -1 and 1")],
        "DepthToSpace": [r.attribute("mode", "DCR")],
        "Gather": [r.when(lambda node: node.given[1].type != INT32, r.constant("int64 indices", 1))],
        "LRN": [r.rank(4)],
        "Max Min": [r.needs(lambda node: len(node.inputs) == 2, "It needs exactly two inputs")],
        "Pad": [r.attribute("mode", "constant"), *r.PLAIN_PADS],
        "ReduceMean Squeeze Unsqueeze": [r.constant("The axes", 1)],
        "Reshape": [r.constant("The new shape", 1)],
        "Resize": [
            r.opset_from(11),
            r.rank(4),
            r.attribute("mode", "nearest", "linear"),
            r.attribute("exclude_outside", 0),
            r.attribute("antialias", 0),
            r.attribute(_TRANSFORMATION, "half_pixel", "align_corners", "asymmetric"),
            r.when(
                r.has("mode", "nearest"),
                r.attribute(_TRANSFORMATION, "asymmetric"),
                r.attribute("nearest_mode", "floor"),
            ),
            r.constant("The scales or sizes", 2, 3),
            r.needs(_resizes_an_image, "Only height and width can be resized"),
        ],
        "Sigmoid Softmax": [
            r.when(
                _is_quantised,
                r.needs(
                    lambda node: _pair(node.outputs[0]) == ([1 / 256], [0]),
                    "The output must have the scale 1/256 and the zero point 0",
                ),
            )
        ],
        "Slice": r.PLAIN_SLICE,
        "Softmax": [r.when(lambda node: node.opset >= 13, r.rank(0, 4))],
        "Split": [
            r.constant("The split", 1),
            r.needs(lambda node: len({each.shape for each in node.outputs}) == 1, "The parts must be equal"),
        ],
    }
)
