"""Reads and edits the raw protobuf of an ML Program.

coremltools' own loader goes through the Builder, which refills a parameter that the file lacks without a word.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from opgold.errors import BadInput
from opgold.runtimes.coreml.weights import unpacked
from opgold.worker.backend import Missing

_DTYPES = {"FLOAT16": "float16", "FLOAT32": "float32", "BOOL": "bool", "STRING": "str"}
_DTYPES.update({name.upper(): name for name in ("int8", "uint8", "int16", "uint16", "int32", "uint32")})
_PACKED_BITS = {"INT4": 4, "UINT1": 1, "UINT2": 2, "UINT3": 3, "UINT4": 4, "UINT6": 6}
_DTYPES.update({kind: "int8" if kind == "INT4" else "uint8" for kind in _PACKED_BITS})


@dataclass(frozen=True)
class Typed:
    """A value that the program declares."""

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int | None, ...]  # None for a size that is known only at run time

    @classmethod
    def read(cls, name: str, value_type: Any) -> Typed:
        tensor = value_type.tensorType
        kind = _kind(value_type)
        if kind not in _DTYPES:
            raise Missing(f"opgold reads tensors of {', '.join(_DTYPES).lower()} only, and {name} is not one.")
        shape = tuple(size.constant.size if size.HasField("constant") else None for size in tensor.dimensions)
        return cls(name, np.dtype(_DTYPES[kind]), shape)


def _kind(value_type: Any) -> str:
    tensor = value_type.tensorType
    return str(tensor.DESCRIPTOR.fields_by_name["dataType"].enum_type.values_by_number[tensor.dataType].name)


@dataclass(frozen=True)
class Operation:
    type: str
    parameters: dict[str, list[str]]  # the names of the values that each is bound to
    results: list[Typed]


@dataclass(frozen=True)
class Function:
    """A program's main function, with its constants set apart from its other operations."""

    opset: str  # CoreML5 is iOS15
    inputs: list[Typed]
    constants: dict[str, Any]
    operations: list[Operation]
    outputs: list[str]


def main_block(spec: Any, function: str = "main") -> Any:
    main = spec.mlProgram.functions[function]
    return main.block_specializations[main.opset]


def class_labels(spec: Any, function: str) -> list[Any]:
    """A classifier's, in the order of its probabilities."""
    (op,) = (op for op in main_block(spec, function).operations if op.type == "classify")
    labels = (item.immediateValue.tensor for item in op.inputs["classes"].arguments[0].value.immediateValue.list.values)
    return [getattr(label, label.WhichOneof("value")).values[0] for label in labels]


def read_function(spec: Any, model_folder: Path, function: str = "main") -> Function:
    """`model_folder` holds the spec's file, and is where the paths of its weights start."""
    if not spec.HasField("mlProgram"):
        raise Missing(f"coreml:emulated takes ML Programs, and this is a {spec.WhichOneof('Type')}. Run it on a Mac.")
    main, block = spec.mlProgram.functions[function], main_block(spec, function)
    outputs = list(block.outputs)
    values = _ValueReader(model_folder)
    constants: dict[str, Any] = {}
    operations = []
    for op in block.operations:
        if op.type == "const":
            constants[op.outputs[0].name] = values.read(op.outputs[0].name, op.attributes["val"])
            continue
        if op.type == "classify":  # it only puts labels on the probabilities
            label, probabilities = (result.name for result in op.outputs)
            outputs.remove(label)
            source = {"x": [op.inputs["probabilities"].arguments[0].name], "shape": ["one row"]}
            constants["one row"] = np.array([1, -1])
            operations.append(Operation("reshape", source, [Typed(probabilities, np.dtype("float32"), (1, None))]))
            continue
        results = [Typed.read(result.name, result.type) for result in op.outputs]
        parameters: dict[str, list[str]] = {parameter: [] for parameter in op.inputs}
        for parameter, names in parameters.items():
            for binding in op.inputs[parameter].arguments:
                names.append(binding.name or f"inline constant {len(constants)}")
                if not binding.name:
                    constants[names[-1]] = values.read(parameter, binding.value)
        for parameter in set(op.attributes) - {"name"} if op.type.startswith("constexpr_") else ():  # before iOS18
            parameters[parameter] = [f"inline constant {len(constants)}"]
            constants[parameters[parameter][0]] = values.read(parameter, op.attributes[parameter])
        operations.append(Operation(op.type, parameters, results))
    inputs = [Typed.read(given.name, given.type) for given in main.inputs]
    return Function(main.opset, inputs, constants, operations, outputs)


class _ValueReader:
    def __init__(self, model_folder: Path) -> None:
        self.model_folder = model_folder
        self.blob_files: dict[str, Any] = {}

    def read(self, name: str, value: Any) -> Any:
        """An array, or a str."""
        typed, element = Typed.read(name, value.type), _kind(value.type)
        if value.HasField("blobFileValue"):
            flat = self.blob(value.blobFileValue, element.lower(), typed.dtype)
        else:
            tensor = value.immediateValue.tensor
            kind = tensor.WhichOneof("value")
            stored: Any = getattr(tensor, kind).values if kind else []
            flat = np.frombuffer(stored, typed.dtype) if kind == "bytes" else np.array(list(stored), typed.dtype)
            if element in _PACKED_BITS:  # the reader of blobs unpacks for itself
                flat = unpacked(flat, _PACKED_BITS[element], math.prod(size or 0 for size in typed.shape))
        return str(flat[0]) if typed.dtype.kind == "U" and not typed.shape else flat.reshape(typed.shape)

    def blob(self, place: Any, element: str, dtype: np.dtype[Any]) -> Any:
        from coremltools.libmilstoragepython import _BlobStorageReader

        path = place.fileName.replace("@model_path", str(self.model_folder))
        kind = {"float16": "fp16", "float32": "float"}.get(element, element)
        try:
            if path not in self.blob_files:
                self.blob_files[path] = _BlobStorageReader(path)
            data = getattr(self.blob_files[path], f"read_{kind}_data")(place.offset)
        except (RuntimeError, ValueError, IndexError) as error:
            raise BadInput(f"{path} is truncated or damaged ({error}). Export or download the package again.") from None
        return np.asarray(data, np.uint16).view(np.float16) if kind == "fp16" else np.asarray(data, dtype)


def edit(spec: Any, edits: Mapping[str, Mapping[str, Any]]) -> None:
    """Apply `Program.edits`. One that would change nothing is an error, or its case would test nothing."""
    block = main_block(spec)
    for op_type, changes in edits.items():
        targets = [op for op in block.operations if op.type == op_type]
        if not targets:
            present = ", ".join(sorted({op.type for op in block.operations}))
            raise ValueError(f"Cannot edit {op_type}: after coremltools' passes, the program has only {present}.")
        for op in targets:
            for parameter, value in changes.items():
                if value is None and parameter not in op.inputs:
                    raise ValueError(f"Cannot remove {parameter!r}: {op_type} has {', '.join(sorted(op.inputs))}.")
                if parameter in op.inputs:
                    del op.inputs[parameter]
                if value is not None:
                    name = f"{op.outputs[0].name}_edited_{parameter}"
                    block.operations.insert(0, _const(name, value))
                    op.inputs[parameter].arguments.add().name = name


def _const(name: str, value: Any) -> Any:
    from coremltools.converters.mil.backend.mil.helper import create_scalar_value, create_tensor_value
    from coremltools.proto import MIL_pb2

    if isinstance(value, np.ndarray) and value.ndim:
        stored = create_tensor_value(value)
    else:
        stored = create_scalar_value(value[()] if isinstance(value, np.ndarray) else value)
    return MIL_pb2.Operation(
        type="const",
        attributes={"name": create_scalar_value(name), "val": stored},
        outputs=[MIL_pb2.NamedValueType(name=name, type=stored.type)],
    )
