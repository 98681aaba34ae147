"""The standard nodes that one of ONNX Runtime's stands for, given the shapes and the integers that it is fed."""

from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np
from onnx import GraphProto, NodeProto, helper

from opgold.golden.unknown import Undetermined, Unknown

OPSETS = {"": 23}  # of every body, whatever the model's own


class Body:
    """A definition takes each attribute and input that it handles. One that is left makes the result unknown."""

    def __init__(self, node: NodeProto, values: Sequence[Any]) -> None:
        self.node = node
        self.graph = GraphProto(output=[{"name": name} for name in node.output if name])
        self.constants: dict[str, Any] = {}
        self._values = dict(zip(node.input, values, strict=True))
        self._attributes = {each.name: helper.get_attribute_value(each) for each in node.attribute}
        self._taken = 0

    def inputs(self, count: int) -> list[str]:
        """The names of the first few, with "" for one that is left out."""
        self._taken = count
        return [*self.node.input, *[""] * count][:count]

    def value(self, name: str) -> Any:
        """For its shape, or its integers. A float that is read this way would lose its noise."""
        return self._values[name]

    def attribute(self, name: str, default: Any = None) -> Any:
        value = self._attributes.pop(name, default)
        return value.decode() if isinstance(value, bytes) else value

    def attributes(self, *names: str) -> dict[str, Any]:
        return {name: self.attribute(name) for name in names if name in self._attributes}

    def only(self, **defaults: Any) -> None:
        """Takes attributes that are handled at these values alone."""
        for name, default in defaults.items():
            if (value := self.attribute(name, default)) != default:
                self.lacks(f"{name}={value}")

    def add(self, operator: str, *operands: Any, **attributes: Any) -> str:
        """An operand is a name or a constant. A result has the type of its first float operand."""
        return self.add_several(1, operator, *operands, **attributes)[0]

    def add_several(self, count: int, operator: str, *operands: Any, **attributes: Any) -> list[str]:
        names = [each if isinstance(each, str) else self._constant(each) for each in operands]
        results = [self._name(f"{len(self.graph.node)}.{at}") for at in range(count)]
        label = self.node.name or self.node.output[0]
        self.graph.node.append(helper.make_node(operator, names, results, label, **attributes))
        return results

    def plus(self, x: str, *optional: str) -> str:
        for each in filter(None, optional):
            x = self.add("Add", x, each)
        return x

    def split(self, x: str, sizes: Sequence[int], axis: int = -1) -> list[str]:
        return self.add_several(len(sizes), "Split", x, sizes, axis=axis)

    def finish(self, results: Sequence[Any]) -> None:
        """An output that has no result, or None, is unknown by itself."""
        for name in self._attributes:
            self.lacks(f"the attribute {name}")
        for name in filter(None, self.node.input[self._taken :]):
            self.lacks(f"the input {name!r}")
        for name, result in zip(self.node.output, [*results, *[None] * len(self.node.output)], strict=False):
            if name and result is None:
                self.constants[name] = self._unknown(f"the output {name!r}")
            elif name:
                self.add("Identity", result)
                self.graph.node[-1].output[0] = name

    def lacks(self, what: str) -> NoReturn:
        raise Undetermined(self._unknown(what))

    def _unknown(self, what: str) -> Unknown:
        return Unknown(f"the oracle lacks {f'{self.node.domain}.{self.node.op_type}'.lstrip('.')} with {what}")

    def _constant(self, value: Any) -> str:
        name = self._name(f"constant.{len(self.constants)}")
        self.constants[name] = np.asarray(value)
        return name

    def _name(self, suffix: str) -> str:
        return f"{self.node.output[0]}/{self.node.op_type}/{suffix}"
