"""One ONNX node, as its lowering sees it. Whatever the lowering does not ask for is refused afterwards."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

from opgold.errors import Unconvertible
from opgold.formats.mil.program import Call, Var
from opgold.formats.onnx.reading import operator_of, value_of

FLOATS = ("float32", "float16")
Operand = Var | NDArray[Any]


@dataclass(frozen=True)
class Tensor:
    operand: Operand
    shape: tuple[int, ...]
    dtype: np.dtype[Any]  # in ONNX; MIL holds int64 as int32

    @classmethod
    def of(cls, constant: NDArray[Any]) -> "Tensor":
        return cls(constant, constant.shape, constant.dtype)

    @property
    def constant(self) -> NDArray[Any] | None:
        return None if isinstance(self.operand, Var) else self.operand


class Calls(list[Call]):
    def add(self, op: str, **arguments: Any) -> Var:
        """An argument may be a Tensor, and is left out if it is None."""
        name = f"{op}_{len(self)}"
        self.append(Call(op, {key: _operand(value) for key, value in arguments.items() if value is not None}, [name]))
        return Var(name)


def _operand(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_operand(item) for item in value]
    return value.operand if isinstance(value, Tensor) else value


def refusal(node: onnx.NodeProto, reason: str) -> Unconvertible:
    name = node.name or next(iter(node.output), "")
    return Unconvertible(f"Cannot lower {operator_of(node)} {name!r} to MIL: {reason}.")


class Node:
    # The result's type by ONNX's inference. A lowering replaces a shape on which ONNX's releases disagree.
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    def __init__(
        self, proto: onnx.NodeProto, schema: onnx.defs.OpSchema, inputs: Sequence[Tensor | None], calls: Calls, on: str
    ) -> None:
        self.proto, self.schema, self.inputs = proto, schema, inputs
        self.call = calls.add
        self.deployment_target = on
        self._attributes = {attribute.name: attribute for attribute in proto.attribute}
        self._unread_attributes = set(self._attributes)
        self._unread_inputs = {index for index, tensor in enumerate(inputs) if tensor is not None}

    def attribute(self, name: str, default: Any = None) -> Any:
        """Its value, or else the default of this opset, or else the one given."""
        self._unread_attributes.discard(name)
        declared = self.schema.attributes.get(name)
        attribute = self._attributes.get(name, declared and declared.default_value)
        if attribute is None or attribute.type == onnx.AttributeProto.UNDEFINED:
            return default
        return value_of(attribute)

    def require(self, name: str, *allowed: Any) -> Any:
        """An attribute of which MIL has only some values. The first is its default."""
        value = self.attribute(name, allowed[0])
        if value not in allowed:
            raise self.refuse(f"{name}={value} has no equivalent")
        return value

    def optional(self, index: int, *, floats_only: bool = True) -> Tensor | None:
        """An input that holds data. MIL's arithmetic on integers is not ONNX's, so most operators take floats only."""
        tensor = self._read(index)
        if tensor is not None:
            held_as_int32 = tensor.dtype == np.int32 or (tensor.dtype == np.int64 and tensor.constant is None)
            if tensor.dtype.name not in FLOATS and (floats_only or not held_as_int32):
                raise self.refuse(f"its input {self._formal_name(index)} is {tensor.dtype}")
            if 0 in tensor.shape:
                raise self.refuse(f"its input {self._formal_name(index)} is empty")
        return tensor

    def input(self, index: int = 0, *, floats_only: bool = True) -> Tensor:
        tensor = self.optional(index, floats_only=floats_only)
        if tensor is None:
            raise self.refuse(f"its input {self._formal_name(index)} is missing")
        return tensor

    def constant(self, index: int) -> NDArray[Any] | None:
        """An input that MIL needs at compile time. None if it is left out."""
        tensor = self._read(index)
        if tensor is not None and tensor.constant is None:
            raise self.refuse(f"its input {self._formal_name(index)} is not a constant")
        return None if tensor is None else tensor.constant

    def required_constant(self, index: int) -> NDArray[Any]:
        constant = self.constant(index)
        assert constant is not None  # ONNX's inference has checked the node against its schema
        return constant

    def setting(self, name: str, index: int) -> Any:
        """What old opsets give as an attribute and new ones as a constant input, as plain Python, or None."""
        constant = self.constant(index)
        return self.attribute(name) if constant is None else constant.tolist()

    def number(self, value: Any) -> NDArray[Any]:
        """A scalar of the node's own precision, since the Builder does not mix types."""
        with np.errstate(over="ignore"):
            return np.asarray(value, self.input().dtype).reshape(())

    def reshaped(self, value: Tensor | Operand, shape: Sequence[int]) -> Var:
        if not shape:  # MIL's reshape cannot make a scalar
            return self.call("squeeze", x=self.reshaped(value, [1]))
        return self.call("reshape", x=value, shape=list(shape))

    def refuse(self, reason: str) -> Unconvertible:
        return refusal(self.proto, reason)

    def check_all_was_read(self) -> None:
        unread = [f"attribute {name}" for name in sorted(self._unread_attributes)]
        unread += [f"input {self._formal_name(index)}" for index in sorted(self._unread_inputs)]
        unread += [f"output {self.schema.outputs[at].name}" for at, name in enumerate(self.proto.output) if at and name]
        if unread:
            raise self.refuse(f"its {' and '.join(unread)} cannot be expressed")

    def _read(self, index: int) -> Tensor | None:
        self._unread_inputs.discard(index)
        return self.inputs[index] if index < len(self.inputs) else None

    def _formal_name(self, index: int) -> str:
        return str(self.schema.inputs[min(index, len(self.schema.inputs) - 1)].name)


Lowering = Callable[[Node], Operand]
