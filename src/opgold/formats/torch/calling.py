"""Calling and exporting a module or an exported program. Scripts quote these, so each does its own imports."""

from __future__ import annotations

from typing import Any


def arguments(program: Any, tensors: dict[str, Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """The args and kwargs. A module gets tensors by name, or in order if it knows none of the names."""
    import inspect

    import torch
    from torch.utils._pytree import tree_unflatten

    if isinstance(program, torch.nn.Module):
        signature = inspect.signature(program.forward)
        by_name = tensors.keys() & signature.parameters.keys()
        bound = signature.bind(**tensors) if by_name else signature.bind(*tensors.values())
        return bound.args, bound.kwargs
    given = iter(tensors.values())
    places = [each.arg for each in program.graph_signature.input_specs if each.kind.name == "USER_INPUT"]
    leaves = [each.value if hasattr(each, "value") else next(given) for each in places]
    args, kwargs = tree_unflatten(leaves, program.call_spec.in_spec)
    return args, kwargs


def input_names(tensors: dict[str, Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[str]:
    """In the order in which a converter meets them."""
    from torch.utils._pytree import tree_leaves

    return [name for each in tree_leaves((args, kwargs)) for name, tensor in tensors.items() if each is tensor]


def flattened(program: Any, args: Any, kwargs: Any, distinct: bool = False) -> tuple[Any, tuple[Any, ...]]:
    """A module that takes and returns nothing but tensors, in order, and its inputs.

    With `distinct`, an output that is an input or an earlier output is a copy, so that it can have its own name.
    """
    import torch
    from torch.utils._pytree import tree_flatten, tree_leaves, tree_unflatten

    leaves, structure = tree_flatten((args, kwargs))

    class Flat(torch.nn.Module):  # type: ignore[misc]
        def forward(self, *tensors: Any) -> tuple[Any, ...]:
            given = iter(tensors)
            args, kwargs = tree_unflatten([next(given) if torch.is_tensor(x) else x for x in leaves], structure)
            ends = list(tensors)
            for each in filter(torch.is_tensor, tree_leaves(self.inner(*args, **kwargs))):
                if distinct and any(each is other for other in ends):
                    # Converters drop a clone.
                    each = torch.logical_and(each, each) if each.dtype == torch.bool else each * 1
                ends.append(each)
            return tuple(ends[len(tensors) :])

    flat = Flat().eval()
    flat.inner = program if isinstance(program, torch.nn.Module) else program.module()
    return flat, tuple(filter(torch.is_tensor, leaves))


def static_export(program: Any, args: Any, kwargs: Any, distinct: bool = False) -> Any:
    """An exported program of tensors alone, for just these sizes."""
    import torch

    return torch.export.export(*flattened(program, args, kwargs, distinct))
