"""A model while it is being drawn. Each node is held to its schema as it is added."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
import onnx
from onnx import defs, helper, numpy_helper, shape_inference

from opgold.formats.onnx.graphs import new_model
from opgold.worker.job import Tensors

FLOATS = ("float32", "float16", "float64")
SIGNED = (*FLOATS, "int32", "int64", "int8", "int16")
NUMBERS = (*SIGNED, "uint8", "uint16", "uint32", "uint64")
DTYPES = (*NUMBERS, "bool", "object")
_ONNX_NAMES = {"float32": "float", "float64": "double", "object": "string"}


class Unfit(Exception):
    """The choices made so far lead to no valid model within the scope, so another is drawn."""


@dataclass(frozen=True)
class Scope:
    """What the models may hold."""

    operators: frozenset[str] | None = None
    dtypes: tuple[str, ...] = DTYPES  # of the inputs
    barred: str | None = None  # a dtype that no value may have
    newest_opset: int = 23
    plain: bool = False  # no empty tensor, no symbolic size, and no weight or parameter as an input
    formats: tuple[str, ...] = ("onnx",)  # opgold's own converter must be able to make one of these


@dataclass(frozen=True, eq=False)
class Value:
    name: str
    type: onnx.TypeProto
    dtype: str
    shape: tuple[int, ...]  # -1 for a size that depends on the data

    @classmethod
    def of(cls, name: str, kind: onnx.TypeProto) -> "Value":
        tensor = (kind.sequence_type.elem_type if kind.HasField("sequence_type") else kind).tensor_type
        shape = tuple(dim.dim_value if dim.HasField("dim_value") else -1 for dim in tensor.shape.dim)
        return cls(name, kind, _dtype_name(tensor.elem_type), shape)

    @property
    def rank(self) -> int:
        return len(self.shape)

    def declared(self) -> onnx.ValueInfoProto:
        """With its rank alone: onnx infers some sizes wrongly, and a runtime that is told them may refuse."""
        element = helper.np_dtype_to_tensor_dtype(np.dtype(self.dtype))
        if self.type.HasField("sequence_type"):
            return helper.make_tensor_sequence_value_info(self.name, element, None)
        if not (self.shape or self.type.tensor_type.HasField("shape")):  # an output must state its rank
            raise Unfit
        return helper.make_tensor_value_info(self.name, element, [None] * self.rank)


@dataclass(frozen=True)
class Signature:
    """What a draw needs of a schema, which is slow to read."""

    schema: defs.OpSchema
    inputs: tuple[str, ...]
    variables: tuple[str, ...]  # the type variable of each input
    result: str  # that of the first output
    dtypes: dict[str, tuple[str, ...]]  # of each variable
    attributes: dict[str, Any]  # with the type of each
    omissible: slice  # the outputs that may be left unnamed


@cache
def signature(operator: str, opset: int) -> Signature | None:
    if not defs.has(operator, opset) or (schema := defs.get_schema(operator, opset)).deprecated:
        return None
    kinds = {each.type_str: " ".join(each.types) for each in schema.inputs}
    dtypes = {
        variable: tuple(name for name in DTYPES if f"tensor({_ONNX_NAMES.get(name, name)})" in listed)
        for variable, listed in kinds.items()
    }
    names, variables = (tuple(getattr(each, field) for each in schema.inputs) for field in ("name", "type_str"))
    attributes = {name: each.type for name, each in schema.attributes.items()}
    # The last of a variadic list says how many there are.
    option = defs.OpSchema.FormalParameterOption
    omits = {option.Optional: slice(1, None), option.Variadic: slice(-1)}.get(schema.outputs[-1].option, slice(0))
    return Signature(schema, names, variables, schema.outputs[0].type_str, dtypes, attributes, omits)


class Draft:
    def __init__(self, rng: random.Random, opset: int, scope: Scope) -> None:
        self.rng, self.opset, self.scope = rng, opset, scope
        self.dtypes: tuple[str, ...] = DTYPES  # those that suit the operand being drawn
        self.drawn: dict[object, Any] = {}  # the terms that stand for one value wherever they are used
        self.nodes: list[onnx.NodeProto] = []
        self.results: list[Value] = []
        self.inputs: Tensors = {}
        self.fed: list[Value] = []
        self.constants: dict[str, onnx.TensorProto] = {}
        self.values: dict[str, Value] = {}
        self._names = 0
        # Where all sizes are equal, axes that a runtime confuses still fit, and it answers wrongly without a word.
        self._only_size = rng.choice([2, 3, 4]) if self.chance(0.3) else None

    @cached_property
    def numpy(self) -> np.random.Generator:
        return np.random.default_rng(self.rng.getrandbits(64))

    def draw(self, term: Any, x: Value | None) -> Any:
        """A term is a literal, or a function of the draft and of its node's first operand that gives a term."""
        while callable(term):
            term = term(self, x)
        return term

    def chance(self, share: float) -> bool:
        return self.rng.random() < share

    def size(self, choices: Sequence[int]) -> int:
        return self._only_size or self.rng.choice(choices)

    def argument(self, dtype: str, shape: tuple[int, ...]) -> Value:
        """An input of a subgraph."""
        return self._value(self._name("t"), np.dtype(dtype), shape)

    def tensor(self, array: Any, *, fed: bool = False) -> Value:
        name = self._name("x" if fed else "c")
        value = self._value(name, array.dtype, array.shape)
        if fed:
            if value.dtype not in self.scope.dtypes or (self.scope.plain and not array.size):
                raise Unfit
            self.inputs[name] = array
            self.fed.append(value)
        else:
            self.constants[name] = numpy_helper.from_array(array, name)
        return value

    def signature(self, operator: str) -> Signature:
        allowed = self.scope.operators
        if (found := signature(operator, self.opset)) is None or (allowed is not None and operator not in allowed):
            raise Unfit
        return found

    def node(
        self, operator: str, operands: Sequence[Value | None], attributes: dict[str, Any], outputs: int = 1
    ) -> list[Value]:
        found, names = self.signature(operator), [self._name("t") for _ in range(outputs)]
        node = helper.make_node(operator, [each.name if each else "" for each in operands], names)
        node.attribute.extend(
            helper.make_attribute(name, value, attr_type=found.attributes[name]) for name, value in attributes.items()
        )
        types = {each.name: each.type for each in operands if each}
        data = {name: self.constants[name] for name in types if name in self.constants}
        try:
            inferred = shape_inference.infer_node_outputs(
                found.schema, node, types, data, opset_imports=[helper.make_opsetid("", self.opset)]
            )
            values = [Value.of(name, inferred[name]) for name in names]
        except (onnx.checker.ValidationError, shape_inference.InferenceError, KeyError):
            raise Unfit from None
        self.nodes.append(node)
        self.results += values
        self.values |= zip(names, values, strict=True)
        return values

    def model(self, outputs: Sequence[Value], *, symbolic: bool) -> onnx.ModelProto:
        inputs = [
            helper.make_tensor_value_info(
                name,
                helper.np_dtype_to_tensor_dtype(array.dtype),
                [f"{name}_{axis}" if symbolic and not axis else size for axis, size in enumerate(array.shape)],
            )
            for name, array in self.inputs.items()
        ]
        declared = [each.declared() for each in outputs]
        return new_model(helper.make_graph(self.nodes, "g", inputs, declared, [*self.constants.values()]), self.opset)

    def _value(self, name: str, dtype: Any, shape: tuple[int, ...]) -> Value:
        element = helper.np_dtype_to_tensor_dtype(dtype)
        self.values[name] = Value(name, helper.make_tensor_type_proto(element, shape), _dtype_name(element), shape)
        return self.values[name]

    def _name(self, prefix: str) -> str:
        self._names += 1
        return f"{prefix}{self._names}"


@cache
def _dtype_name(element: int) -> str:
    return str(helper.tensor_dtype_to_np_dtype(element).name)
