"""Decides which Python files may be run to look for a suite. The plugin asks this about every file, so it is light.

Under suites/, that is every file that uses opgold, and what it holds is learnt by running it. Elsewhere it might be
anyone's script, so it must plainly declare a Suite.
"""

import ast
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

_IMPORTS_OPGOLD = re.compile(rb"\b(from|import)\W+opgold\b")  # also with the no-break spaces of a web page
_PROGRAMS = ("setup.py", "noxfile.py", "__main__.py")
_PROJECT_MARKS = ("pyproject.toml", "setup.py", ".git")


@dataclass(frozen=True)
class Outline:
    """What a file's syntax shows."""

    imports: frozenset[str] = frozenset()  # dotted names; a relative one keeps its leading dots
    names: frozenset[str] = frozenset()  # of the variables and attributes that it mentions
    declares_suite: bool = False
    has_tests: bool = False

    @property
    def imports_relatively(self) -> bool:
        return any(name.startswith(".") for name in self.imports)


def is_python(path: Path) -> bool:
    return path.suffix.lower() == ".py"


def is_suite_file(path: Path, *, named: bool = False) -> bool:
    """Whether to run it and look for a suite. `named`: pytest is to import it anyway."""
    if not is_python(path) or path.name == "conftest.py":
        return False
    if path.name not in _PROGRAMS and (root := suites_folder(path)) and not _in_inner_project(path, root):
        return _uses_opgold(path, set())
    source = _read(path)
    if not re.search(rb"Suite|\bsuite\b", source) and not (named and b"opgold" in source):
        return False
    if b"opgold" not in source and not re.search(rb"\bfrom\s+\.", source):
        return False
    shape = _outline(source)
    return (shape.declares_suite or (named and not shape.has_tests)) and _uses_opgold(path, set())


def is_helper(path: Path) -> bool:
    """Whether another file among the suites imports it."""
    others = (suites_folder(path) or path.parent).rglob("*.[pP][yY]")
    mentions = (each for each in others if each != path and os.fsencode(path.stem) in _read(each))
    return path.stem == "__init__" or any(
        path.stem in name.split(".") and (name.startswith(".") or name.split(".")[0] != "opgold")
        for each in mentions
        for name in outline(each).imports
    )


def suites_folder(path: Path) -> Path | None:
    return next((folder for folder in path.parents if folder.name == "suites"), None)


def outline(path: Path) -> Outline:
    return _outline(_read(path))


def _in_inner_project(path: Path, root: Path) -> bool:
    """A whole project may be checked out somewhere below a folder that happens to be called suites."""
    between = path.parents[: path.parents.index(root)]
    return any(os.path.exists(folder / mark) for folder in between for mark in _PROJECT_MARKS)


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes() if path.is_file() else b""
    except OSError:
        return b""


def _uses_opgold(path: Path, seen: set[Path], *, follow: bool = True) -> bool:
    """Itself, or through the project's files that it imports: a suite that helpers build may name opgold nowhere."""
    seen.add(path)
    shape = outline(path)
    if shape.names & {"opgold", "opgold_target"} or any(name.split(".")[0] == "opgold" for name in shape.imports):
        return True
    home = suites_folder(path) or path.parent
    return follow and any(
        _uses_opgold(file, seen, follow=name.startswith(".") or file.is_relative_to(home))
        for name in shape.imports
        for file in _files_of(name, path.parent, home)
        if file not in seen
    )


def _files_of(name: str, folder: Path, home: Path) -> Iterator[Path]:
    dots = len(name) - len(name.lstrip("."))
    starts = [folder, *folder.parents][dots - 1 : dots] if dots else {folder, home, home.parent, home.parent / "src"}
    for start in starts:
        stem = start.joinpath(*name[dots:].split("."))
        yield from filter(os.path.isfile, (Path(f"{stem}.py"), stem / "__init__.py"))


@lru_cache(maxsize=256)
def _outline(source: bytes) -> Outline:
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):  # loading it reports the mistake
        text = source.replace(b"\0", b"")  # as UTF-16 has between its letters
        relative = {name.decode() for name in re.findall(rb"\bfrom\s+(\.[\w.]*)", text)}
        imports = relative | ({"opgold"} if _IMPORTS_OPGOLD.search(text) else set())
        return Outline(frozenset(imports), declares_suite=b"Suite(" in text)
    imports, names, makers = set(), set(), {"Suite"}
    for node in ast.walk(tree):
        match node:
            case ast.Import():
                imports |= {alias.name for alias in node.names}
            case ast.ImportFrom():
                module = "." * node.level + (node.module or "")
                imports |= {module, *(module + "." * bool(node.module) + alias.name for alias in node.names)}
                makers |= {alias.asname for alias in node.names if alias.name == "Suite" and alias.asname}
            case ast.Call(args=[ast.Constant(value=str(module)), *_]):
                if ast.unparse(node.func).endswith(("import_module", "__import__", "importorskip")):
                    imports.add(module)
            case ast.Name(id=name) | ast.Attribute(attr=name) | ast.arg(arg=name):
                names.add(name)
    statements = list(_run_on_import(tree))
    return Outline(
        frozenset(imports),
        frozenset(names | ({"Suite"} if names & makers else set())),
        any(_declares_suite(node, makers) for node in statements),
        any(str(getattr(node, "name", "")).startswith(("test", "Test")) for node in statements),
    )


def _run_on_import(parent: ast.AST) -> Iterator[ast.AST]:
    for node in ast.iter_child_nodes(parent):
        yield node
        as_program = isinstance(node, ast.If) and "__name__" in ast.unparse(node.test)
        if not (as_program or isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.expr)):
            yield from _run_on_import(node)


def _declares_suite(node: ast.AST, makers: set[str]) -> bool:
    match node:
        case ast.Assign(targets=targets) if "suite" in map(ast.unparse, targets):
            return True
        case ast.AnnAssign(target=ast.Name(id="suite")):
            return True
        case (
            ast.Assign(value=ast.Call() as call)
            | ast.AnnAssign(value=ast.Call() as call)
            | ast.Expr(ast.Call() as call)
        ):
            return ast.unparse(call.func).rpartition(".")[2] in makers
    return False
