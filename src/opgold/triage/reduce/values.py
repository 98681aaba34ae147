"""The intermediate values of a model. They only feed its parts: each part's right answer is found afresh."""

from collections.abc import Callable
from dataclasses import dataclass

from onnx import numpy_helper

from opgold.triage.reduce.cuts import Cutter
from opgold.triage.reduce.specimen import Specimen
from opgold.worker.job import Tensors


@dataclass(frozen=True)
class Values:
    by_name: Tensors
    beyond_oracle: list[int]  # the nodes that the oracle cannot evaluate


def find_values(
    specimen: Specimen, trace: Callable[[Specimen], Tensors | None], run: Callable[[Specimen], Tensors]
) -> Values:
    """From the oracle. A node that it cannot evaluate is `run` alone, which gives nothing if that fails too."""
    if (known := trace(specimen)) is not None:
        return Values(known, [])
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in specimen.model.graph.initializer}
    found = Values(constants | specimen.inputs, [])
    cutter = Cutter(specimen, found.by_name)
    for index in range(specimen.size.nodes):
        if alone := cutter.part([index]):
            if (known := trace(alone)) is None:
                found.beyond_oracle.append(index)
            found.by_name.update(run(alone) if known is None else known)
    return found
