"""Checks the names in a converter's options, since the tools pass over one that they do not know."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from opgold.errors import unknown_name
from opgold.worker.backend import Missing, refusals


def check_names(options: Mapping[str, Any], choices: Mapping[str, Collection[str]]) -> None:
    """`choices` has what each of some options may list."""
    for key, known in choices.items():
        for name in map(str, options.get(key, ())):
            if name not in known:
                raise unknown_name(f"name in the option {key}", name, known)


def node_names(model: Any) -> set[str]:
    return {node.name for node in _nodes(model.graph) if node.name}


def operator_names(model: Any) -> set[str]:
    """Not only the model's own, since one list often serves many models."""
    from onnx import defs

    return {*(schema.name for schema in defs.get_all_schemas()), *(node.op_type for node in _nodes(model.graph))}


@contextmanager
def taking(options: Mapping[str, Any]) -> Iterator[None]:
    """As `refusals`, but a release that is too old for an option has not refused the model."""
    with refusals():
        try:
            yield
        except TypeError as error:
            keyword = re.search(r"unexpected keyword argument '(\w+)'", str(error))
            if keyword and keyword[1] in options:
                raise Missing(f"This release has no option {keyword[1]}. Leave it out, or choose another.") from None
            raise


def _nodes(graph: Any) -> Iterator[Any]:
    for node in graph.node:
        yield node
        for each in node.attribute:
            for body in (each.g, *each.graphs):
                yield from _nodes(body)
