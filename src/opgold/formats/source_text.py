"""Turns a user's function into source text, which a worker can run where neither opgold nor the suite can load."""

from __future__ import annotations

import ast
import inspect
import symtable
import textwrap
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from opgold.errors import BadInput, unknown_name
from opgold.formats.users_imports import UsersImports

FUTURE = "from __future__ import annotations\n"
_users_imports = cache(UsersImports)


def source_of(given: object, wanted: str) -> dict[str, str]:
    """The `name` and the `source` of a function, or of "FILE.py:NAME". `wanted` tells what else to give."""
    if isinstance(given, str):
        return _from_file(given, wanted)
    if inspect.isfunction(given) and given.__name__.isidentifier():
        return _from_function(given)
    if not (isinstance(given, dict) and given.keys() == {"name", "source"}):
        raise BadInput(wanted)
    return given


def defined(function: Mapping[str, str]) -> Any:
    """In a worker: the function again."""
    _users_imports().forget_stale()
    scope: dict[str, Any] = {"__name__": "__main__"}
    exec(compile(FUTURE + function["source"], function["name"], "exec"), scope)
    return scope[function["name"]]


def _from_file(text: str, wanted: str) -> dict[str, str]:
    """It is only parsed here, since what it imports belongs in a worker."""
    path, _, name = text.rpartition(":")
    try:
        tree = ast.parse(Path(path).expanduser().read_bytes(), path)
    except (OSError, SyntaxError, ValueError) as error:
        raise BadInput(f"Cannot read {text}: {error}. {wanted}") from None
    if name not in (names := [each.name for each in tree.body if isinstance(each, ast.FunctionDef)]):
        raise unknown_name(f"function in {path}", name, names)
    lines = map(ast.unparse, tree.body)
    kept = [each for each in lines if not each.startswith(("from __future__", "if __name__ =="))]
    return {"name": name, "source": "\n".join([*_whereabouts(tree, Path(path).expanduser().absolute()), *kept])}


def _whereabouts(tree: ast.Module, file: Path) -> Iterator[str]:
    """Lines that let it find what lies beside it. A file that needs nothing there gets none, and so runs anywhere."""
    nodes = list(ast.walk(tree))
    if any(isinstance(each, ast.Name) and each.id == "__file__" for each in nodes):
        yield f"__file__ = {str(file)!r}"
    modules = [alias.name for each in nodes if isinstance(each, ast.Import) for alias in each.names]
    modules += [each.module for each in nodes if isinstance(each, ast.ImportFrom) and each.module]
    beside = [file.parent / each.partition(".")[0] for each in modules]
    if any(each.with_suffix(".py").is_file() or any(each.glob("*.py")) for each in beside):
        yield f"import sys\nsys.path.insert(0, {str(file.parent)!r})"


def _from_function(function: Any) -> dict[str, str]:
    name = function.__name__
    try:
        source = textwrap.dedent(inspect.getsource(function))
    except OSError:
        raise BadInput(f'The source of {name} cannot be found. Put it in a file, and give "FILE.py:{name}".') from None
    outside, imports = {**function.__globals__, **inspect.getclosurevars(function).nonlocals}, []
    for used in sorted(set(_globals(symtable.symtable(FUTURE + source, name, "exec"))) & outside.keys() - {name}):
        if not inspect.ismodule(outside[used]):
            raise BadInput(
                f"{name} runs in another process, so it cannot use {used}. Define or import that inside it, "
                f'or put both in a file and give "FILE.py:{name}".'
            )
        module = outside[used].__name__
        imports.append(f"import {module}" + ("" if module == used else f" as {used}"))
    return {"name": name, "source": "\n".join([*imports, source])}


def _globals(table: symtable.SymbolTable) -> Iterator[str]:
    yield from (each.get_name() for each in table.get_symbols() if each.is_global() and each.is_referenced())
    for child in table.get_children():
        yield from _globals(child)
