"""The conditions on which the Core ML provider takes a node that it has a builder for.

They restate onnxruntime/core/providers/coreml, for Core ML 7 (iOS 17) or later. The releases at which they change
were read from the messages and symbols in the macOS wheels.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from opgold.runtimes.onnxruntime.prediction import rules as r
from opgold.runtimes.onnxruntime.prediction.graph import Node
from opgold.runtimes.onnxruntime.prediction.partitions import Unit
from opgold.runtimes.onnxruntime.prediction.rules import BOOL, FLOAT, FLOAT16, INT32, INT64, Rule
from opgold.runtimes.onnxruntime.settings import Release

_LONGEST_AXIS = 16384
_TOO_LONG = f"An axis is longer than {_LONGEST_AXIS}"
_TRIVIAL = {"Cast", "Ceil", "Flatten", "Identity", "Reshape", "Squeeze", "Tile", "Transpose", "Unsqueeze"}
_CONVOLUTIONS = "Conv FusedConv"
_NORMALISATIONS = "LayerNormalization InstanceNormalization GroupNormalization"


class CoreMl:
    def __init__(self, listed: frozenset[str], release: Release, options: Mapping[str, str]) -> None:
        program = options.get("ModelFormat") == "MLProgram"
        self._listed, self._release = listed, release
        self._general = _general(release, options.get("RequireStaticInputShapes") == "1" or release < (1, 16))
        self._usual_types, self._types = _types(program, release)
        self._own = r.by_operator(_shared(release))
        for name, rules in r.by_operator(_program(release) if program else _network(self)).items():
            self._own.setdefault(name, []).extend(rules)

    def units(self, nodes: Sequence[Node]) -> list[Unit]:
        return [Unit(node, [node], self.objection(node)) for node in nodes]

    def objection(self, node: Node) -> str | None:
        if f"{node.domain}:{node.operator}" not in self._listed:
            return r.NO_OPERATOR
        types = r.takes(*self._types.get(node.operator, self._usual_types))
        return r.first_objection([*self._general, types, *self._own.get(node.operator, ())], node)

    def objection_to_group(self, group: Sequence[Unit]) -> str | None:
        trivial = self._release >= (1, 27) and all(unit.node.operator in _TRIVIAL for unit in group)
        return "Its partition would do too little to be worth the hand-over" if trivial else None


def _general(release: Release, static_only: bool) -> list[Rule]:
    def filled(node: Node) -> bool:
        return node.operator == "Resize" or not any(0 in value.dims for value in node.given)  # its roi is often empty

    return [
        r.needs(lambda node: all(value.shape is not None for value in node.given), r.NO_SHAPE),
        r.needs(lambda node: not static_only or all(value.static for value in node.given), r.DYNAMIC),
        r.needs(lambda node: release >= (1, 23) or _short(*(value.dims for value in node.given)), _TOO_LONG),
        r.needs(filled, "An input is empty"),
        r.needs(lambda node: all(len(value.dims) <= 5 for value in node.given), "The rank of an input is above 5"),
        r.when(lambda _: release < (1, 23), r.embedded),
    ]


def _types(program: bool, release: Release) -> tuple[tuple[int, ...], dict[str, tuple[int, ...]]]:
    """Those of the first input: for most operators, and for the rest by name."""
    if not program:
        return (FLOAT,), {"Cast": (INT64,), "Gather": (FLOAT, INT64), "Slice": (FLOAT, INT64)}
    half = (FLOAT16,) if release >= (1, 20) else ()
    # A mistyped macro left all but float32 out of the usual check: https://github.com/microsoft/onnxruntime/issues/26327
    usual = (FLOAT,) if (1, 22) <= release < (1, 24) else (FLOAT, *half, *([INT64] if release >= (1, 24) else []))
    return usual, {
        **dict.fromkeys(("Gather", "Slice"), (FLOAT, *half, INT64)),
        **dict.fromkeys(("Cast", "GatherND", "Tile"), (FLOAT, FLOAT16, INT32, INT64, BOOL)),
        **dict.fromkeys(("Pad", *_NORMALISATIONS.split()), (FLOAT, FLOAT16)),
        **dict.fromkeys(("And", "Where"), (BOOL,)),
        "Shape": (FLOAT, FLOAT16, INT32),
    }


def _shared(release: Release) -> dict[str, Sequence[Rule]]:
    scalar_indices = [r.static, r.rank(0, 4)] if release >= (1, 27) else [lambda _: "Scalar indices are not supported"]
    return {
        "Add Sub Mul Div Pow BatchNormalization": [r.opset_from(7)],
        "Pow": [lambda node: r.type_objection(node.input(1), [node.x.type])],
        _CONVOLUTIONS: [
            r.rank(3, 4, at=1),
            r.constant("The bias", 2),
            r.needs(lambda node: _short(node.dims(0), node.dims(1), node.outputs[0].dims), _TOO_LONG),
        ],
        "AveragePool MaxPool GlobalAveragePool GlobalMaxPool": [r.rank(4), *r.PLAIN_POOL],
        "BatchNormalization": [r.one_output, r.rank(4), r.constant("The statistics", 1, 2, 3, 4)],
        "Gemm": [
            r.constant("The weights and the bias", 1, 2),
            *r.PLAIN_GEMM,
            r.when(lambda node: node.dims(2) not in ((), (1,)), r.bias_is_a_row),
        ],
        "ArgMax": [
            r.attribute("select_last_index", 0),
            r.needs(_cast_is_alone, "A Cast to int32 must be the only node that reads it"),
        ],
        "Clip": [r.constant("The limits", 1, 2)],
        "Concat": [r.needs(lambda node: len(node.inputs) > 1, "It needs two inputs or more")],
        "Flatten": [r.rank(1, 5)],
        "LRN": [r.rank(3, 4)],
        "Gather": [
            r.when(lambda node: not node.dims(1), *scalar_indices),
            r.needs(lambda node: len(node.dims(0)) + len(node.dims(1)) <= 6, "The rank of the output is above 5"),
        ],
        "Pad": r.PLAIN_PADS,
        "PRelu": [
            r.rank(3, 4),
            r.constant("The slope", 1),
            r.needs(_slope_fits, "The slope must be one value, or one for each channel"),
        ],
        "ReduceSum ReduceMean ReduceMax ReduceMin ReduceProd Squeeze Unsqueeze": [r.constant("The axes", 1)],
        "Reshape Unsqueeze": [
            r.needs(lambda node: len(node.outputs[0].dims) <= 5, "The rank of the output is above 5")
        ],
        "Reshape": [
            r.constant("The new shape", 1),
            r.static,
            r.needs(lambda node: node.x.dims and node.numbers(1), "Scalars are not supported"),
        ],
        "Resize": [
            r.opset_from(11),
            r.constant("The scales or sizes", 2, 3),
            r.attribute("mode", "nearest", "linear"),
            r.attribute("antialias", 0),
            r.attribute("exclude_outside", 0),
            r.attribute("keep_aspect_ratio_policy", "stretch"),
            r.when(r.has("mode", "nearest"), r.attribute("nearest_mode", "floor"), _transformation("asymmetric")),
            r.when(_by_scales, r.needs(lambda node: None not in node.x.dims[-2:], r.DYNAMIC)),
            r.needs(lambda node: 0 not in r.resized_to(node)[:-2], r.DYNAMIC),
            r.needs(lambda node: set(r.resized_to(node)[:-2]) <= {1}, "Only the last two axes can be resized"),
        ],
        "Slice": r.PLAIN_SLICE,
        "Softmax": [r.when(lambda node: release < (1, 23) or node.opset < 13, r.static)],
        "Split": [
            r.constant("The split", 1),
            r.needs(lambda node: len(node.outputs) > 1, "It needs two outputs or more"),
            r.needs(lambda node: node.x.dims[node.attributes.get("axis", 0)] is not None, r.DYNAMIC),
        ],
    }


def _network(provider: CoreMl) -> dict[str, Sequence[Rule]]:
    def after_arg_max(node: Node) -> bool:
        source = node.x.producer
        return bool(source and source.operator == "ArgMax" and not provider.objection(source))

    return {
        "Conv MatMul": [r.constant("The weights", 1)],
        "MatMul": [r.rank(2), r.rank(2, at=1)],
        "Cast": [r.needs(after_arg_max, "Only a Cast after ArgMax is supported"), r.gives(INT32)],
        "AveragePool MaxPool": [r.attribute("ceil_mode", 0)],
        "Concat": [r.rank(4), r.attribute("axis", 1, -3)],
        "DepthToSpace": [r.attribute("mode", "DCR")],
        "Pad": [
            r.rank(2, 5),
            r.attribute("mode", "constant"),
            r.needs(lambda node: node.input(2), "The value to pad with must be given"),
            _pads_last_two,
        ],
        "ReduceSum ReduceMean": [r.when(lambda node: not node.numbers(1), r.attribute("noop_with_empty_axes", 0))],
        "Resize": [
            r.rank(4),
            _transformation("asymmetric"),
            r.when(lambda node: not _by_scales(node), r.static),
            r.needs(_grows_by_whole, "It can only enlarge, by a whole factor"),
        ],
        "Shape": [r.attribute("start", 0), r.needs(lambda node: "end" not in node.attributes, "end is not supported")],
        "Tile": [r.constant("The repeats", 1)],
    }


def _program(release: Release) -> dict[str, Sequence[Rule]]:
    return {
        "Cast": [
            r.gives(FLOAT, FLOAT16, INT32, INT64, BOOL),
            r.needs(lambda node: release >= (1, 28) or node.x.producer, "A Cast of a graph input is not supported"),
        ],
        "ConvTranspose": [
            r.rank(3, 4),
            r.constant("The weights and the bias", 1, 2),
            r.attribute("auto_pad", "NOTSET", "VALID"),
            r.needs(lambda node: len(set(node.attributes.get("pads", ()))) < 2, "All pads must be equal"),
            r.needs(lambda node: "output_shape" not in node.attributes, "output_shape is not supported"),
            r.needs(lambda node: not any(node.attributes.get("output_padding", ())), "output_padding is not supported"),
        ],
        "DepthToSpace": [r.when(r.has("mode", "CRD"), r.static)],
        "FusedConv": [r.needs(lambda node: not node.input(3), "A residual input is not supported")],
        "GatherND": [r.attribute("batch_dims", 0), r.constant("The indices", 1)],
        "GridSample": [
            r.rank(4),
            r.attribute("mode", "linear", "bilinear"),
            r.when(r.has("padding_mode", "reflection"), r.attribute("align_corners", 1, default=0)),
        ],
        "MatMul": [r.needs(lambda node: (len(node.dims(0)) == 1) == (len(node.dims(1)) == 1), "One input is a vector")],
        _NORMALISATIONS: [r.one_output, r.attribute("stash_type", 1), r.constant("The scale and the bias", 1, 2)],
        "Pad": [r.attribute("mode", "constant", "reflect"), r.when(r.has("mode", "reflect"), _pads_last_two)],
        "Resize": [
            r.rank(3, 5),
            _transformation("half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"),
            r.when(_by_scales, r.needs(_scales_evenly, "The scales must be whole, or divide the input")),
            r.when(r.has("mode", "linear"), _linear_transformation),
        ],
        "Where": [r.takes(FLOAT, FLOAT16, at=1)],
    }


def _transformation(*allowed: str) -> Rule:
    return r.attribute("coordinate_transformation_mode", *allowed, default="half_pixel")


def _by_scales(node: Node) -> bool:
    return not node.input(3)


def _linear_transformation(node: Node) -> str | None:
    mode = node.attributes.get("coordinate_transformation_mode")
    if mode == "asymmetric" and _by_scales(node):
        return "A linear, asymmetric Resize must be given sizes, not scales"
    if mode == "pytorch_half_pixel" and 1 in node.outputs[0].dims[-2:]:
        return "pytorch_half_pixel cannot resize an axis to 1"
    return None


def _cast_is_alone(node: Node) -> bool:
    readers = node.outputs[0].consumers
    return len(readers) < 2 or not any(each.operator == "Cast" and each.attributes["to"] == INT32 for each in readers)


def _short(*shapes: Sequence[int | None]) -> bool:
    return all((size or 0) <= _LONGEST_AXIS for shape in shapes for size in shape)


def _slope_fits(node: Node) -> bool:
    channels, slope = node.x.dims[-3], node.dims(1)
    return channels is not None and (channels != 1 if set(slope) <= {1} else slope == (channels, 1, 1))


def _grows_by_whole(node: Node) -> bool:
    return all(factor >= 1 and factor % 1 == 0 for factor in r.resized_to(node)[-2:])


def _scales_evenly(node: Node) -> bool:
    pairs = zip(node.x.dims[-2:], r.resized_to(node)[-2:])
    return _grows_by_whole(node) or all(factor <= 1 and (size or 0) * factor % 1 == 0 for size, factor in pairs)


def _pads_last_two(node: Node) -> str | None:
    rank, pads = len(node.x.dims), node.numbers(1)
    axes = node.numbers(3) or list(range(rank))
    early = any(pad and axis % rank < rank - 2 for axis, pad in zip(axes * 2, pads))
    return "Only the last two axes can be padded" if early else None
