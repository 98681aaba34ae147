"""A model and its inputs, inside PyTorch. Only a worker imports this, or a caller who has loaded PyTorch already."""

from __future__ import annotations

import io
import json
import random
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch.utils._pytree import tree_leaves

from opgold.errors import BadInput
from opgold.formats.source_text import defined
from opgold.formats.torch.calling import arguments, input_names
from opgold.worker.job import Artifact, Tensors
from opgold.worker.wire import dtype_name

_OWN_PYTHON = "If it needs packages of yours, name your Python, as in --runtime torch.onnx@PYTHON."


@dataclass(frozen=True)
class Program:
    model: Any  # a module, or an ExportedProgram
    tensors: dict[str, Any]
    output_names: list[str] | None = None  # if its file tells
    recipe: dict[str, Any] | None = None  # if a function makes it

    @classmethod
    def load(cls, model: Artifact, inputs: Tensors) -> Program:
        if model.format == "torch":
            recipe = json.loads(model.data)
            return cls(_made(recipe), {name: to_torch(each) for name, each in inputs.items()}, recipe=recipe)
        torch.set_default_dtype(torch.float32)
        with _users_own(f"PyTorch {torch.__version__} cannot load {model.path or 'the module'}", _OWN_PYTHON):
            exported = torch.export.load(io.BytesIO(model.read()))
        if inputs.keys() != set(names := model.meta["inputs"]):
            raise BadInput(f"The model takes {', '.join(names)}, and the case gives {', '.join(inputs)}.")
        return cls(exported, {name: to_torch(inputs[name]) for name in names}, model.meta["outputs"])

    @cached_property
    def call(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        with _users_own(f"The module's forward does not take {', '.join(self.tensors)}", "Use its own names."):
            return arguments(self.model, self.tensors)

    @property
    def inputs(self) -> list[str]:
        return input_names(self.tensors, *self.call)

    @cached_property
    def outputs(self) -> dict[str, Any]:
        """From plain PyTorch. A model that cannot run there is no converter's failure."""
        result, _ = self.run()
        if not (found := tensors_in(result)):
            raise BadInput("The model returns no tensor, so there is nothing to check.")
        by_key = isinstance(result, Mapping) and all(map(torch.is_tensor, result.values()))
        by_key = by_key and self.tensors.keys().isdisjoint(map(str, result))  # in most formats, a name is one tensor
        names = map(str, result) if by_key else (f"output_{index}" for index in range(len(found)))
        return dict(zip(self.output_names or names, found))

    def check(self) -> None:
        """Raise if plain PyTorch cannot run it."""
        assert self.outputs

    def names_for(self, count: int) -> list[str]:
        """For the outputs of a converted model, which may wrongly have more or fewer."""
        return [*self.outputs, *(f"extra_{index}" for index in range(count))][:count]

    def run(self) -> tuple[Any, bool]:
        """What it returns in plain PyTorch, and whether it drew random numbers."""
        module, (args, kwargs) = self.fresh()
        before = _generators()
        with _users_own("PyTorch itself cannot run the model on these inputs", "Mend the one or the other."):
            return module(*args, **kwargs), _generators() != before

    def fresh(self) -> tuple[Any, Any]:
        """A module and its arguments to run once, since a run may change either. A copy would share its closures."""
        if self.recipe:
            module = _made(self.recipe)
        else:
            module = copied(self.model if isinstance(self.model, torch.nn.Module) else self.model.module())
        for each in module.parameters():
            each.requires_grad_(False)
        return module, deepcopy(self.call)


def copied(module: Any) -> Any:
    """`deepcopy` alone refuses a tensor that is computed from parameters, as `weight_norm` leaves one."""
    _refuse_lazy(module)
    held = (each for part in module.modules() for each in vars(part).values() if torch.is_tensor(each))
    with _users_own("The module cannot be copied", "Give Torch a function that makes it."):
        return deepcopy(module, {id(each): each.detach().clone() for each in held if not each.is_leaf})


def _refuse_lazy(module: Any) -> None:
    if any(map(torch.nn.parameter.is_lazy, (*module.parameters(), *module.buffers()))):
        raise BadInput("The module has lazy layers, which have no weights yet. Run it once before you hand it over.")


def _generators() -> tuple[Any, ...]:
    _, key, position, *_ = np.random.get_state()
    return torch.get_rng_state().numpy().tobytes(), np.asarray(key).tobytes(), position, random.getstate()


def tensors_in(tree: Any) -> list[Any]:
    return [each for each in tree_leaves(tree) if torch.is_tensor(each)]


def to_torch(array: Any) -> Any:
    with _users_own("PyTorch cannot take one of the inputs", "Give tensors of numbers."):
        if dtype_name(array) == "bfloat16":
            return torch.from_numpy(array.view(np.int16).copy()).view(torch.bfloat16)
        return torch.from_numpy(array.copy())


def to_numpy(tensor: Any) -> Any:
    if tensor.dtype == torch.bfloat16:  # as the wire carries it
        return to_numpy(tensor.view(torch.int16)).view([("bfloat16", "<u2")])
    return tensor.numpy(force=True).copy()


def _made(recipe: dict[str, Any]) -> Any:
    torch.set_default_dtype(torch.float32)  # an earlier call may have changed it
    with _users_own(f"{recipe['name']} could not make its module", _OWN_PYTHON):
        make = defined(recipe)
        torch.manual_seed(0)  # so that every worker gets the same weights
        np.random.seed(0)
        random.seed(0)
        module = make(**recipe["arguments"])
    if not isinstance(module, torch.nn.Module):
        raise BadInput(f"{recipe['name']} must return a torch.nn.Module, and returned {type(module).__name__}.")
    _refuse_lazy(module)
    return module.eval()


@contextmanager
def _users_own(what: str, cure: str) -> Iterator[None]:
    try:
        yield
    except BadInput:
        raise
    except Exception as error:
        said = " ".join(str(error).split())[:400].rstrip(".")
        raise BadInput(f"{what}: {type(error).__name__}: {said}. {cure}") from error
