"""Reads what the backends need from a TFLite or Circle file, and checks on the way that the file is whole.

The numbers are the slots and codes of TFLite's schema.fbs, which Circle keeps and adds to.
"""

from __future__ import annotations

import struct
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from opgold.formats.flatbuffer import Table
from opgold.worker.job import Artifact

FORMATS = {"tflite": (b"TFL3", 3), "circle": (b"CIR0", 0)}  # the identifier and the version in the file
TENSOR_TYPES = (
    *("float32", "float16", "int32", "uint8", "int64", "string", "bool", "int16", "complex64", "int8", "float64"),
    *("complex128", "uint64", "resource", "variant", "uint32", "uint16", "int4", "bfloat16"),
)
OPERATOR_CODES = {
    "ADD": 0,
    "AVERAGE_POOL_2D": 1,
    "CONCATENATION": 2,
    "CONV_2D": 3,
    "DEPTHWISE_CONV_2D": 4,
    "DEQUANTIZE": 6,
    "FLOOR": 8,
    "FULLY_CONNECTED": 9,
    "LOGISTIC": 14,
    "MAX_POOL_2D": 17,
    "MUL": 18,
    "RELU": 19,
    "RELU_N1_TO_1": 20,
    "RELU6": 21,
    "RESHAPE": 22,
    "SOFTMAX": 25,
    "TANH": 28,
    "PAD": 34,
    "TRANSPOSE": 39,
    "MEAN": 40,
    "SUB": 41,
    "DIV": 42,
    "EXP": 47,
    "MAXIMUM": 55,
    "ARG_MAX": 56,
    "MINIMUM": 57,
    "NEG": 59,
    "PADV2": 60,
    "SIN": 66,
    "LOG": 73,
    "SQRT": 75,
    "POW": 78,
    "LEAKY_RELU": 98,
    "ABS": 101,
    "CEIL": 104,
    "COS": 108,
    "ELU": 111,
    "QUANTIZE": 114,
    "ROUND": 116,
    "HARD_SWISH": 117,
}
_OPERATOR_NAMES = {code: name for name, code in OPERATOR_CODES.items()}
_TITLES = {"tflite": "TFLite", "circle": "Circle"}

# ASSIGN_VARIABLE, RANDOM_STANDARD_NORMAL, RANDOM_UNIFORM and MULTINOMIAL
_STATEFUL_CODES = {144, 146, 148, 149}


class BadModelFile(ValueError):
    """A file that is not a whole model of the format that its name promises."""


@dataclass(frozen=True)
class Port:
    """An input or an output of the model."""

    name: str
    dtype: str
    shape: tuple[int, ...]
    free_axes: tuple[int, ...]  # those that may take another size
    step: float | None  # if it is quantised: 1 for integers, and the scale once they are dequantised
    quantisation: tuple[float, int] | None  # the scale and the zero point
    alias: str  # its name in the signature


class LiteFile:
    """Its ports and operators are those of the signature that the artifact's `meta` names, or of the first subgraph.

    The `names` in its `meta` give the ports that a converter renamed their old names back.
    """

    def __init__(self, model: Artifact) -> None:
        self.data = data = model.read()
        self.label = Path(model.path).name if model.path else "The model"
        self._old_names: dict[str, str] = model.meta.get("names", {})
        self._port_names: dict[str, list[str]] = model.meta.get("port_names", {})  # the same, by side and position
        self._check_identifier(model.format)
        try:
            self.root = Table.root(data)
            # Codes above 127 are in the second field alone, and old files have only the first.
            self.codes = [code.scalar(3, "i") or code.scalar(0, "b") for code in self.root.tables(1)]
            self._check_whole()
            self.signatures = {each.text(2): each for each in self.root.tables(7)}
            self.subgraphs = {name: each.scalar(4, "I") for name, each in self.signatures.items()}
            self.signature_key, self.subgraph = self._chosen(model.meta.get("signature"))
            self.graph = main = self.root.tables(2)[self.subgraph]
            self.operators = Counter(self._name_of(operator) for operator in main.tables(3))
            self.inputs, self.outputs = self._ports(main, 1, "input"), self._ports(main, 2, "output")
        except (struct.error, IndexError):
            raise BadModelFile(
                f"{self.label} is a truncated or damaged {_TITLES[model.format]} model: it refers to data that its "
                f"{len(data):,} bytes do not hold. Export or download it again."
            ) from None

    @property
    def keeps_state(self) -> bool:
        """Whether it has variables, or draws random numbers."""
        tensors = (tensor for graph in self.root.tables(2) for tensor in graph.tables(0))
        return bool(_STATEFUL_CODES.intersection(self.codes)) or any(tensor.scalar(5, "b") for tensor in tensors)

    def signature(self) -> dict[str, list[dict[str, Any]]]:
        return {
            side: [{"name": p.name, "dtype": p.dtype, "shape": list(p.shape), "step": p.step} for p in ports]
            for side, ports in (("inputs", self.inputs), ("outputs", self.outputs))
        }

    def _chosen(self, key: str | None) -> tuple[str | None, int]:
        subgraphs = self.subgraphs
        if key is None:
            return next((name for name, index in subgraphs.items() if index == 0), None), 0
        if key not in subgraphs:
            raise BadModelFile(f"{self.label} has no signature {key!r}. It has {', '.join(subgraphs) or 'none'}.")
        return key, subgraphs[key]

    def _check_identifier(self, format: str) -> None:
        found = next((name for name, (identifier, _) in FORMATS.items() if self.data[4:8] == identifier), None)
        if found is None:
            raise BadModelFile(
                f"{self.label} is not a {_TITLES[format]} model: it lacks the identifier "
                f"{FORMATS[format][0].decode()}. Export or download it again."
            )
        if found != format:
            raise BadModelFile(f"{self.label} holds a {_TITLES[found]} model. Give it the ending .{found}.")

    def _check_whole(self) -> None:
        for buffer in self.root.tables(4):
            buffer.span(0)
            if buffer.scalar(1, "Q") + buffer.scalar(2, "Q") > len(self.data):  # kept after the FlatBuffer
                raise IndexError
        for graph in self.root.tables(2):
            for tensor in graph.tables(0):
                tensor.span(0, 4), tensor.span(3), tensor.table(4)
            for operator in graph.tables(3):
                operator.span(1, 4), operator.span(2, 4), operator.table(4)

    def _name_of(self, operator: Table) -> str:
        code = self.codes[operator.scalar(0, "I")]
        return _OPERATOR_NAMES.get(code, f"code {code}")

    def _ports(self, graph: Table, slot: int, side: str) -> list[Port]:
        tensors, indices = graph.tables(0), graph.numbers(slot, "i")
        names = [tensors[index].text(3) for index in indices]
        if len(given := self._port_names.get(side, [])) == len(names):
            names = given
        dequantised_from = {
            operator.numbers(2, "i")[0]: operator.numbers(1, "i")[0]
            for operator in graph.tables(3)
            if self._name_of(operator) == "DEQUANTIZE"
        }
        named = [] if self.signature_key is None else self.signatures[self.signature_key].tables(slot - 1)
        aliases = {each.scalar(1, "I"): each.text(0) for each in named}
        ports = []
        for number, (index, name) in enumerate(zip(indices, names)):
            tensor, kind = tensors[index], tensors[index].scalar(1, "b")
            dtype = TENSOR_TYPES[kind] if 0 <= kind < len(TENSOR_TYPES) else f"type {kind}"
            scales = scales_of(tensors[dequantised_from.get(index, index)])
            step = max(scales) if scales and index in dequantised_from else 1.0 if scales and "int" in dtype else None
            free_axes = tuple(axis for axis, size in enumerate(tensor.numbers(7, "i")) if size < 0)
            unique = self._old_names.get(name, name) if name and names.count(name) == 1 else f"{side}_{number}"
            shape, quantisation = tuple(tensor.numbers(0, "i")), _quantisation(tensor) if "int" in dtype else None
            ports.append(Port(unique, dtype, shape, free_axes, step, quantisation, aliases.get(index, "")))
        return ports


def _quantisation(tensor: Table) -> tuple[float, int] | None:
    table, scales = tensor.table(4), scales_of(tensor)
    return (scales[0], next(iter(table.numbers(3, "q")), 0)) if table and len(scales) == 1 and scales[0] else None


def scales_of(tensor: Table) -> list[float]:
    quantisation = tensor.table(4)
    return quantisation.numbers(2, "f") if quantisation else []
