"""The eager oracle's side of its worker, which runs on the Python of the converter under test."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch.utils._pytree import tree_map

from opgold.formats.torch.program import Program, tensors_in, to_numpy
from opgold.golden.eager.modes import Declared, Noisy, Wide, widened
from opgold.worker.backend import Backend, Context
from opgold.worker.job import Artifact, Tensors


class EagerBackend(Backend):
    def version(self) -> str:
        return str(torch.__version__)

    def action_ask(self, context: Context, model: Artifact, inputs: Tensors, more: dict[str, Any], **_: Any) -> Any:
        return evaluate(Program.load(model, inputs), **more)


def evaluate(program: Program, samples: int = 0, in_half: bool = False, sums_in_half: bool = False) -> dict[str, Any]:
    """For each output: why it is unknown, or its right value and, in float64, the same and its noisy samples."""
    plain, (again, draws) = program.outputs, program.run()
    found = {"by": f"eager torch {torch.__version__.partition('+')[0]} in float64"}
    if draws:
        return {**found, "outputs": {name: _unknown("it draws random numbers", random=True) for name in plain}}
    # The converter's worker makes the module for itself, and would be blamed for any difference.
    if [*map(_bits, plain.values())] != [*map(_bits, tensors_in(again))]:
        cause = "it gives another answer each time that it is made and run, so something in it is not seeded"
        return {**found, "outputs": {name: _unknown(cause) for name in plain}}
    try:
        exact = _run(program, Wide(), widened)
    except Exception as error:  # plain PyTorch has run it
        cause = f"PyTorch cannot run it in float64 ({str(error).strip().splitlines()[0]})"
        return {**found, "outputs": {name: _unknown(cause) for name in plain}}
    noisy, declared = [], Declared()
    if samples:
        _run(program, declared, lambda tensor: tensor)
    for seed in range(samples):
        mode = Noisy(declared, seed, in_half, sums_in_half)
        noisy.append(_run(program, mode, mode.stored))
    outputs = {name: _answer(own, wide, others) for (name, own), wide, *others in zip(plain.items(), exact, *noisy)}
    return {**found, "outputs": outputs}


def _run(program: Program, mode: Any, stored: Callable[[Any], Any]) -> list[Any]:
    module, call = program.fresh()
    for tensor in (*module.parameters(), *module.buffers()):
        tensor.data = stored(tensor.data)
    args, kwargs = tree_map(lambda each: stored(each) if torch.is_tensor(each) else each, call)
    with mode:
        return tensors_in(module(*args, **kwargs))


def _answer(own: Any, exact: Any, samples: list[Any]) -> dict[str, Any]:
    value = exact.to(own.dtype)
    # As with nan_to_num, finfo(x.dtype).min or a view of a float's bits.
    if value.shape != own.shape or (own.isfinite() & ~value.isfinite()).any():
        return _unknown("the model gives another kind of answer in float64 than in its own type")
    wide = [to_numpy(widened(each)) for each in (exact, own, *samples) if each.shape == own.shape]
    return {"value": to_numpy(value), "exact": wide[0], "plain": wide[1], "samples": wide[2:]}


def _bits(tensor: Any) -> bytes:
    return bytes(to_numpy(tensor).tobytes())


def _unknown(cause: str, random: bool = False) -> dict[str, Any]:
    return {"unknown": {"cause": cause, "random": random}}
