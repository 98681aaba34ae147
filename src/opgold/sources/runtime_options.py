"""`--option KEY=VALUE`: what a suite's case says with `options=`, for a user's own model."""

import inspect
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from opgold.errors import BadInput

_CONSTANTS = {"true": True, "false": False, "none": None}


def parse(texts: Iterable[str]) -> dict[str, Any]:
    """`KEY.NAME=VALUE` sets one entry of an option that is a table, such as `session_config`."""
    options: dict[str, Any] = {}
    for text in texts:
        if not (parts := re.fullmatch(r"\s*(\w+)(?:\.([^=]+?))?\s*=\s*(.+?)\s*", text, re.DOTALL)):
            raise BadInput(f"Cannot read --option {text!r}. Write KEY=VALUE, as in --option opset=11.")
        key, entry, value = parts.groups()
        table, name = (options.setdefault(key, {}), entry) if entry else (options, key)
        if not isinstance(table, dict) or name in table:
            raise BadInput(f'--option {key} is given twice. Give it once; a list is written ["a", "b"].')
        table[name] = _value(key, value)
    return options


def _value(key: str, text: str) -> Any:
    try:
        return _CONSTANTS[text.lower()] if text.lower() in _CONSTANTS else json.loads(text)
    except ValueError:
        if text[0] in "[{":
            raise BadInput(
                f"Cannot read the value of --option {key}. Write a list or a table as JSON, quoted for the shell: "
                f'--option \'{key}=["a", "b"]\'.'
            ) from None
        return text


def as_flags(options: Mapping[str, Any]) -> Iterator[str]:
    for key, value in options.items():
        if inspect.isfunction(value):
            yield f"--option={key}={value.__code__.co_filename}:{value.__name__}"
            continue
        plain = isinstance(value, str) and value.isidentifier() and _value(key, value) == value
        yield f"--option={key}={value if plain else json.dumps(value, default=_as_json)}"


def _as_json(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    return list(value) if isinstance(value, Iterable) else str(value)
