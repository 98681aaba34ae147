"""The later steps of a stateful model, whose outputs are fed back as its inputs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from opgold.errors import BadInput, unknown_name
from opgold.formats.ports import Port
from opgold.golden.reference import Golden
from opgold.worker.job import Tensors

USUAL_STEPS = 8


@dataclass(frozen=True)
class Steps:
    feedback: dict[str, str]  # for each input that is state, the output that it takes from the step before
    inputs: list[Tensors]  # the other inputs of each later step
    answer: Callable[[Tensors], Golden | None] = lambda inputs: None  # for a step's inputs, unless left to the oracle
    number: int = 1  # of the step that they follow


def later_steps(feedback: Mapping[str, str], count: int | None, inputs_of: Callable[[int], Tensors]) -> Steps | None:
    """`inputs_of` takes how many steps have gone before."""
    later = map(inputs_of, range(1, count or USUAL_STEPS))
    inputs = [{name: value for name, value in each.items() if name not in feedback} for each in later]
    return Steps(dict(feedback), inputs) if inputs else None


def check_feedback(feedback: Mapping[str, str], inputs: Sequence[Port], outputs: Sequence[Port]) -> None:
    takes, gives = ({port.name: port for port in side} for side in (inputs, outputs))
    for name, source in feedback.items():
        for kind, wanted, ports in (("input", name, takes), ("output", source, gives)):
            if wanted not in ports:
                raise BadInput(f"Feedback is INPUT=OUTPUT: {unknown_name(kind, str(wanted), ports)}")
        taken, given = takes[name], gives[source]
        sizes = zip(taken.shape or (), given.shape or (), strict=False)
        clash = any(isinstance(ours, int) and isinstance(theirs, int) and ours != theirs for ours, theirs in sizes)
        ranks = {len(port.shape) for port in (taken, given) if port.shape is not None}
        if clash or len(ranks) > 1 or (given.dtype is not None and given.dtype != taken.dtype):
            raise BadInput(f"The output {source!r} is {given}, so it cannot be fed back to {name!r}, which is {taken}.")
