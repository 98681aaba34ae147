"""How the oracle is asked. It runs on the far side of an `Ask`, where its time and memory can be bounded."""

from collections.abc import Callable
from typing import Any

from opgold.errors import OpgoldError
from opgold.formats.onnx.graphs import read_onnx
from opgold.golden.unknown import Unknown, may_be_random
from opgold.worker.job import Artifact, Tensors

Ask = Callable[..., Any]  # ask(question, **arguments) calls `questions.answer` with one model and its inputs


class OracleGaveUp(OpgoldError):
    """The oracle's process ran out of time or memory, or died."""


def exact_outputs(ask: Ask, model: Artifact) -> Tensors:
    """Each right output, or an `Unknown`."""
    try:
        reply = ask("exact")
    except OracleGaveUp as error:
        proto = read_onnx(model, weights=False)
        lost = Unknown(str(error), random=may_be_random(proto))
        return {output.name: lost for output in proto.graph.output}
    return {name: Unknown(**each["unknown"]) if "unknown" in each else each["value"] for name, each in reply.items()}
