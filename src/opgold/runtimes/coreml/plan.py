"""Turns Core ML's compute plan, from this Mac or from a device, into a placement."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import Any

_CPU = "CPU"
_DEVICES = {"MLCPUComputeDevice": _CPU, "MLGPUComputeDevice": "GPU", "MLNeuralEngineComputeDevice": "NeuralEngine"}
_ASKED_FOR = {"CPU_AND_GPU": "GPU", "CPU_AND_NE": "NeuralEngine"}


def placement_of(plan: Any, compute_units: str) -> dict[str, Any] | None:
    """See `Report.placement`. None if the plan gives no operation a device."""
    steps = []  # in the program's order: operator, its device, the devices that could take it
    for op in _operations(plan.model_structure.program.functions["main"].block):
        usage = plan.get_compute_device_usage_for_mlprogram_operation(op)
        if usage is not None:  # constants run nowhere
            operator = op.operator_name.rpartition(".")[2]  # it may bear its opset, as in ios16.conv
            able = {_name(device) for device in usage.supported_compute_devices}
            steps.append((operator, _name(usage.preferred_compute_device), able))
    if not steps:
        return None
    nodes = Counter(device for _, device, _ in steps)
    partitions = Counter(device for device, _ in groupby(device for _, device, _ in steps))
    # ALL leaves the choice to Core ML, so staying on the CPU is no fallback there.
    busiest = next((device for device, _ in nodes.most_common() if device != _CPU), None)
    accelerator = _ASKED_FOR.get(compute_units, busiest)
    reasons = [
        f"{operator}: {accelerator} supports it, but Core ML prefers {device}"
        if accelerator in able
        else f"{operator}: not supported by {accelerator}"
        for operator, device, able in steps
        if accelerator and device != accelerator
    ]
    providers = {
        name: {
            "nodes": count,
            "partitions": partitions[name],
            "operators": dict(Counter(operator for operator, device, _ in steps if device == name)),
        }
        for name, count in nodes.items()
    }
    return {"accelerator": accelerator, "reasons": list(dict.fromkeys(reasons)), "providers": providers}


def _operations(block: Any) -> Iterator[Any]:
    for op in block.operations:
        yield op
        for inner in op.blocks:
            yield from _operations(inner)


def _name(device: Any) -> str:
    return _DEVICES.get(type(device).__name__, type(device).__name__)
