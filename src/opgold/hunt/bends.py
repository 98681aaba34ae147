"""The ways in which a model departs from its plainest form, each with the edit that straightens it.

Two bugs of one pass or kernel differ in the bends that they need, which an edit and a run tell.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np
import onnx
from onnx import defs, helper, numpy_helper

from opgold.formats.onnx.graphs import all_nodes, attribute, names_read, opsets
from opgold.golden.arithmetic import SEVEN_BITS
from opgold.hunt.draft import signature
from opgold.triage.reduce.specimen import Specimen, declare

Edit = Callable[[], Any]

TYPES = frozenset({"float16", "float64", "integer", "string", "bool", "int8", "int16", "int32", "int64"})
# Attributes that a model can seldom do without, whatever the bug, since they make its shapes and types fit.
_GEOMETRY = frozenset({"axes", "axis", "group", "kernel_shape", "pads", "perm", "strides", "to", "transA", "transB"})
_ARITHMETIC = ("Add", "Sub", "Mul", "Div", "Pow", "Max", "Min", "Sum")
_EXACT_IN_FLOAT32 = 2**24
_PRODUCTS = ("Conv", "Gemm", "MatMul", "QLinearConv", "QLinearMatMul")


class Workpiece:
    """A copy of a specimen, to be edited."""

    def __init__(self, specimen: Specimen) -> None:
        self.model = specimen.copy_of_model()
        self.graph, self.opset = self.model.graph, opsets(self.model)[""]
        self.fed = dict(specimen.inputs)
        stored = {each.name: numpy_helper.to_array(each) for each in self.graph.initializer}
        self.arrays = {name: each for name, each in (stored | self.fed).items() if isinstance(each, np.ndarray)}

    @cached_property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Of the values whose rank onnx can infer, with 0 for a size that it cannot."""
        graph = onnx.shape_inference.infer_shapes(self.model).graph
        types = {each.name: each.type.tensor_type for each in (*graph.value_info, *graph.output)}
        inferred = {n: tuple(dim.dim_value for dim in t.shape.dim) for n, t in types.items() if t.HasField("shape")}
        return inferred | {name: array.shape for name, array in self.arrays.items()}

    def nodes(self, *operators: str) -> list[onnx.NodeProto]:
        return [node for node in self.graph.node if node.op_type.startswith(operators)]

    def put(self, name: str, array: Any) -> None:
        self.arrays[name] = array = np.asarray(array)
        if name in self.fed:
            self.fed[name] = array
            port, declared = next(each for each in self.graph.input if each.name == name), declare(name, array)
            assert declared
            port.CopyFrom(declared)
        else:
            tensor = next(each for each in self.graph.initializer if each.name == name)
            tensor.CopyFrom(numpy_helper.from_array(array, name))

    def finished(self) -> Specimen:
        """Without what nothing reads any more, and with the outputs declared anew."""
        graph = self.graph
        read = {name for node in graph.node for name in names_read(node)} | {each.name for each in graph.output}
        for listed in (graph.input, graph.initializer):
            for unread in [each for each in listed if each.name not in read]:
                listed.remove(unread)
        del graph.value_info[:]
        bare = onnx.ModelProto()
        bare.CopyFrom(self.model)
        for output in bare.graph.output:
            output.ClearField("type")
        for output, inferred in zip(graph.output, onnx.shape_inference.infer_shapes(bare).graph.output, strict=True):
            if inferred.type.tensor_type.HasField("shape"):
                output.CopyFrom(inferred)
            for dim in output.type.tensor_type.shape.dim:  # onnx infers some sizes wrongly
                dim.Clear()
        return Specimen(self.model, {name: each for name, each in self.fed.items() if name in read})


def bends_of(specimen: Specimen) -> list[str]:
    """Those that it has, in the order in which to straighten them."""
    piece = Workpiece(specimen)
    return list(dict.fromkeys(name for find in _FINDERS for name, _ in find(piece)))


def straightened(specimen: Specimen, bend: str) -> Specimen:
    """It may be invalid."""
    piece = Workpiece(specimen)
    for edit in [edit for find in _FINDERS for name, edit in find(piece) if name == bend]:
        edit()
    return piece.finished()


def is_telling(bend: str) -> bool:
    """False of an attribute that is dropped only to simplify the model."""
    return bend not in _GEOMETRY and bend != "default"


def _branches(piece: Workpiece) -> Iterator[tuple[str, Edit]]:
    def inline(node: onnx.NodeProto) -> None:
        taken = attribute(node, "then_branch" if piece.arrays[node.input[0]].item() else "else_branch")
        results = dict(zip((each.name for each in taken.output), node.output, strict=True))
        for inner in taken.node:
            inner.input[:], inner.output[:] = ([results.get(n, n) for n in ns] for ns in (inner.input, inner.output))
        nodes = [new for each in piece.graph.node for new in (taken.node if each == node else [each])]
        piece.graph.initializer.extend(taken.initializer)
        copied = onnx.GraphProto(node=nodes)
        del piece.graph.node[:]
        piece.graph.node.extend(copied.node)

    for node in [each for each in piece.nodes("If") if each.input[0] in piece.arrays][:1]:
        yield "branch", partial(inline, node)


def _attributes(piece: Workpiece) -> Iterator[tuple[str, Edit]]:
    """A word chooses another algorithm, where a number mostly does not."""
    for node in all_nodes(piece.graph):
        found = None if node.domain else signature(node.op_type, piece.opset)
        for each in node.attribute if found else ():
            if found and (rule := found.schema.attributes.get(each.name)) and not rule.required:
                word = f"={each.s.decode().partition('_')[0]}" if each.s else ""
                name = "default" if _is_default(each, rule) else each.name + word
                is_inner = name == "axis" and node.op_type.endswith("Normalization")
                yield "inner axis" if is_inner else name, partial(node.attribute.remove, each)


def _is_default(given: onnx.AttributeProto, rule: defs.OpSchema.Attribute) -> bool:
    if given.name in ("dilations", "strides", "pads", "output_padding"):
        return set(given.ints) == {1 if given.name in ("dilations", "strides") else 0}
    default = rule.default_value
    return bool(default.type and helper.get_attribute_value(default) == helper.get_attribute_value(given))


def _values(piece: Workpiece) -> Iterator[tuple[str, Edit]]:
    for name, array in piece.arrays.items():
        if array.dtype.kind == "f" and not np.isfinite(array).all():
            yield "not finite", partial(piece.put, name, np.nan_to_num(array, nan=1, posinf=2, neginf=-2))
        if not array.size and array.dtype.kind != "O":
            yield "empty", partial(piece.put, name, np.ones([size or 2 for size in array.shape], array.dtype))
        is_wide = array.dtype.kind in "iu" and array.size and array.itemsize > 2
        if is_wide and np.abs(array.astype(float)).max() > _EXACT_IN_FLOAT32:
            yield "large", partial(piece.put, name, np.fmod(array, 1000))


def _weights(piece: Workpiece) -> Iterator[tuple[str, Edit]]:
    """Some kernels saturate a sum of two products, which weights of 7 bits cannot reach."""
    stored = {node.output[0]: node.input[0] for node in piece.nodes("DequantizeLinear")}
    for node in piece.nodes(*_PRODUCTS):
        factor = node.input[3 if node.op_type.startswith("QLinear") else 1]
        array = piece.arrays.get(name := stored.get(factor, factor))
        if array is not None and array.dtype == np.int8 and (np.abs(array.astype(int)) > SEVEN_BITS).any():
            yield "full-range weights", partial(piece.put, name, array // 2)


def _types(piece: Workpiece) -> Iterator[tuple[str, Edit]]:
    """The plainest type is float32, and uint8 for what must be quantised."""
    allowed: dict[str, set[str]] = {}
    for node in all_nodes(piece.graph):
        found = None if node.domain else signature(node.op_type, piece.opset)
        for at, name in enumerate(node.input):
            dtypes = set(found.dtypes[found.variables[min(at, len(found.variables) - 1)]]) if found else set()
            allowed[name] = allowed.get(name, dtypes) & dtypes
    for name, array in piece.arrays.items():
        dtype, dtypes = array.dtype.name, allowed.get(name, set())
        if "float32" in dtypes and dtype != "float32":
            kind = "integer" if array.dtype.kind in "iu" else "string" if dtype == "object" else dtype
            plain = np.arange(array.size).reshape(array.shape) if kind == "string" else array
            yield kind, partial(piece.put, name, plain.astype("float32"))
        plainer = "int32" if "float32" in dtypes else "uint8"
        if array.dtype.kind in "iu" and dtype != plainer and {plainer, "uint8"} <= dtypes:
            shift = 128 * (dtype == "int8" and plainer == "uint8")
            yield dtype.removeprefix("u"), partial(piece.put, name, (array.astype("int64") + shift).astype(plainer))


def _operands(piece: Workpiece) -> Iterator[tuple[str, Edit]]:
    arrays = piece.arrays
    for name in (name for node in piece.graph.node[:1] for name in node.input[:1]):
        if name in piece.fed and name in arrays and not arrays[name].ndim:
            yield "scalar", partial(piece.put, name, arrays[name].reshape(1))
    for node in piece.nodes("MatMul"):
        for name, shape in zip(node.input, ((1, -1), (-1, 1)), strict=False):
            if name in arrays and arrays[name].ndim == 1 and arrays[name].size:
                yield "vector", partial(piece.put, name, arrays[name].reshape(shape))
    for node in piece.nodes("Conv", "Gemm", "LayerNormalization"):
        if len(node.input) == 3 and node.input[2]:
            yield "bias", node.input.pop
    for node in piece.nodes("QuantizeLinear", "DequantizeLinear"):
        for name in node.input[1:]:
            if name in arrays and arrays[name].size > 1:
                yield "per axis", partial(piece.put, name, arrays[name].flat[0])


def _wiring(piece: Workpiece) -> Iterator[tuple[str, Edit]]:
    """Without these, a bug that needs one would stand for every bug of its operator."""
    for index, node in enumerate(all_nodes(piece.graph)):
        for at in (at for at, name in enumerate(node.output) if not name):
            yield "unnamed output", partial(node.output.__setitem__, at, f"unused_{index}_{at}")
    casts = {node.output[0]: node for node in piece.graph.node if node.op_type == "Cast"}
    for node in casts.values():
        if inner := casts.get(node.input[0]):
            dtype = helper.tensor_dtype_to_np_dtype(attribute(inner, "to")).name
            yield f"cast through {dtype}", partial(node.input.__setitem__, 0, inner.input[0])


def _near_misses(piece: Workpiece) -> Iterator[tuple[str, Edit]]:
    """What a pattern's matcher may forget to check. To a kernel on its own these are mere numbers."""
    if len(piece.graph.node) < 2:
        return
    arrays, makers = piece.arrays, {name: node for node in piece.graph.node for name in node.output}
    readers = Counter(name for node in piece.graph.node for name in node.input)
    operands = {name for name in arrays if readers[name] == 1}  # not the value that a pattern is about
    for node in piece.nodes("Pow"):
        if node.input[1] in arrays and (arrays[node.input[1]] != 2).any():
            yield "exponent", partial(piece.put, node.input[1], np.full_like(arrays[node.input[1]], 2))
    for node in piece.nodes("Sub", "Div"):
        if node.input[0] in makers and node.input[1] in makers[node.input[0]].input:
            yield "operand order", node.input.reverse
    for node in piece.nodes("Add", "Mul"):
        if node.input[0] in operands and node.input[1] in makers:
            yield "constant first", node.input.reverse
    for node in piece.nodes("Transpose"):
        if len(perm := attribute(node, "perm", [])) > 1 and perm == sorted(perm):
            yield "identity", partial(node.attribute[0].ints.__setitem__, slice(None), [*perm[:-2], *perm[:-3:-1]])
    for node in piece.nodes("Reduce"):
        listed = next((each.ints for each in node.attribute if each.name == "axes"), None)
        given = node.input[1] if node.input[1:] and node.input[1] in arrays else None
        axes = arrays[given].tolist() if given else listed
        if axes and list(axes) not in ([-1], [len(piece.shapes.get(node.input[0], ())) - 1]):
            edit = partial(piece.put, given, [-1]) if given else partial(axes.__setitem__, slice(None), [-1])
            yield "inner axis", edit
    for node in (each for each in piece.nodes(*_ARITHMETIC) if each.op_type in _ARITHMETIC and len(each.input) == 2):
        for name, other in (node.input[:], node.input[::-1]):
            is_second = name in operands and (other in makers or (other in piece.fed and name not in piece.fed))
            if is_second and arrays[name].size and other in piece.shapes:
                fitted = _within(arrays[name], piece.shapes[other])
                if fitted.shape != arrays[name].shape:
                    yield "widening", partial(piece.put, name, fitted)


def _within(array: Any, shape: tuple[int, ...]) -> Any:
    """The part of an operand that broadcasts to this shape."""
    array = array[(0,) * max(array.ndim - len(shape), 0) + (...,)]
    return array[(*(slice(1 if size == 1 else None) for size in shape[len(shape) - array.ndim :]), ...)]


_FINDERS = (_branches, _attributes, _values, _weights, _types, _operands, _wiring, _near_misses)
