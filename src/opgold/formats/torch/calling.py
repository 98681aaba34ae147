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


def static_export(program: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """An exported program for just these sizes."""
    import torch

    if isinstance(program, torch.nn.Module):
        return torch.export.export(program, args, kwargs)
    return torch.export.export(program.module(), args, kwargs) if program.range_constraints else program
