"""Checks a job's options, since a tool would take a value of the wrong type for true, or for a list of letters."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from opgold.errors import BadInput, unknown_name

Kinds = dict[str, type]  # the type of each option's value

_WANTED = {bool: "true or false", int: "a whole number", float: "a number", str: "a name"}
_WANTED |= {list: 'a list, such as ["a", "b"]', dict: 'a table, such as {"a": 1}'}


def checked(options: Mapping[str, Any], kinds: Kinds, owner: str) -> dict[str, Any]:
    """The options as keyword arguments. A lone name stands for a list of one."""
    arguments = {}
    for key, value in options.items():
        if key not in kinds:
            raise unknown_name(f"option of {owner}", key, kinds)
        kind = kinds[key]
        if kind is list and isinstance(value, (str, tuple)):
            value = [value] if isinstance(value, str) else list(value)
        if kind is not object and type(value) is not kind and (kind, type(value)) != (float, int):
            raise BadInput(f"The option {key} of {owner} takes {_WANTED[kind]}, not {value!r}.")
        arguments[key] = value
    return arguments
