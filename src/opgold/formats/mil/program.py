"""An ML Program as a list of calls to coremltools' Builder. The host writes it, and any release can replay it."""

from __future__ import annotations

import io
from dataclasses import dataclass, field
from typing import Any

from opgold.worker import wire
from opgold.worker.job import Artifact

_FORMAT = 1


@dataclass(frozen=True)
class Var:
    """As an argument: an input of the program, or the result of an earlier call."""

    name: str


@dataclass(frozen=True)
class Call:
    op: str
    arguments: dict[str, Any]  # each a Var, an array, a plain literal, or a list of them
    results: list[str]


@dataclass(frozen=True)
class Port:
    """An input or output under the case's name for it, which need not be a name that MIL allows."""

    name: str
    var: str
    # As the case knows them. Core ML has no scalars or int64 at its edges, and its Python binding no float16.
    dtype: str | None = None
    shape: list[int] | None = None


@dataclass(frozen=True)
class Program:
    inputs: list[Port]
    calls: list[Call]
    outputs: list[Port]
    # Changes to the saved spec: {operation type: {parameter: its new value, or None to remove it}}.
    edits: dict[str, dict[str, Any]] = field(default_factory=dict)

    def to_artifact(self) -> Artifact:
        document = {
            "format": _FORMAT,
            "inputs": [vars(port) for port in self.inputs],
            "calls": [(call.op, _pack(call.arguments), call.results) for call in self.calls],
            "outputs": [vars(port) for port in self.outputs],
            "edits": self.edits,
        }
        return Artifact("mil", b"".join(wire.encode(document)))

    @classmethod
    def from_artifact(cls, artifact: Artifact) -> Program:
        stream = io.BytesIO(artifact.read())
        document = wire.decode(lambda size: bytearray(stream.read(size)))  # coremltools' passes write to constants
        if document["format"] > _FORMAT:
            raise ValueError(f"This MIL program has format {document['format']}, above {_FORMAT}. Upgrade opgold.")
        return cls(
            [Port(**port) for port in document["inputs"]],
            [Call(op, _unpack(arguments), results) for op, arguments, results in document["calls"]],
            [Port(**port) for port in document["outputs"]],
            document["edits"],
        )


def _pack(arguments: dict[str, Any]) -> dict[str, Any]:
    def pack(value: Any) -> Any:
        if isinstance(value, (list, tuple)):
            return [pack(item) for item in value]
        return {"var": value.name} if isinstance(value, Var) else value

    return {name: pack(value) for name, value in arguments.items()}


def _unpack(arguments: dict[str, Any]) -> dict[str, Any]:
    def unpack(value: Any) -> Any:
        if isinstance(value, list):
            return [unpack(item) for item in value]
        return Var(value["var"]) if isinstance(value, dict) else value

    return {name: unpack(value) for name, value in arguments.items()}
