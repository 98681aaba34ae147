"""Settings from the `[tool.opgold]` table of the project's pyproject.toml."""

import os
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from opgold.errors import BadInput, unknown_name
from opgold.files import read_toml

# All in one place, so that a mistake in any table is told whichever of them a command reads.
SETTINGS = {
    "android": ("ndk", "aar", "folder"),
    "apple": ("team", "xcframework", "bundle-prefix"),
    "expectations": ("file",),
    "github": ("api",),
    "limits": ("max-tensor-mb", "max-nesting", "max-memory-mb"),
    "runner": ("headers",),
}
_TABLE_OF = {key: name for name, keys in SETTINGS.items() for key in keys}


def section(name: str) -> dict[str, Any]:
    """`[tool.opgold.NAME]` of the nearest project, with OPGOLD_NAME_KEY variables taking precedence.

    The entry "root" is the folder that relative paths in the table start from.
    """
    path, tables = _nearest()
    variables = {key: os.environ.get(f"OPGOLD_{name}_{key}".upper().replace("-", "_")) for key in SETTINGS[name]}
    return {**tables.get(name, {}), **{key: value for key, value in variables.items() if value}, "root": path.parent}


def _nearest() -> tuple[Path, dict[str, Any]]:
    here = Path.cwd()
    for folder in (here, *here.parents):
        if os.path.isfile(path := folder / "pyproject.toml"):
            document = read_toml(path)
            try:
                return path, _own_tables(document)
            except BadInput as error:
                raise BadInput(f"{path}: {error}") from None
    return here / "pyproject.toml", {}


def _own_tables(document: dict[str, Any]) -> dict[str, Any]:
    _refuse_lookalikes(document)
    tool = document.get("tool", {})
    tables = tool.get("opgold", {}) if isinstance(tool, dict) else None
    if not isinstance(tables, dict):
        raise BadInput("tool and tool.opgold must be tables, as in [tool.opgold.limits].")
    for name, table in tables.items():
        if name not in SETTINGS:
            raise _misplaced(name, table, "tool.opgold") or unknown_name("table of tool.opgold", name, SETTINGS)
        if not isinstance(table, dict):
            keys = ", ".join(SETTINGS[name])
            raise BadInput(f"tool.opgold.{name} must be a table. Write [tool.opgold.{name}], and under it: {keys}.")
        for key, value in table.items():
            if key not in SETTINGS[name]:
                where = f"tool.opgold.{name}"
                raise _misplaced(key, value, where) or unknown_name(f"setting of {where}", key, SETTINGS[name])
    return tables


def _misplaced(key: str, value: Any, where: str) -> BadInput | None:
    """The error for a name that is, or nearly is, one of ours from another place."""
    if isinstance(value, dict):
        if table := _meant(key, SETTINGS):
            return BadInput(f"opgold does not read [{where}.{key}]. Write [tool.opgold.{table}].")
        key = next((inner for inner in value if inner in _TABLE_OF), key)
    if (setting := _meant(key, _TABLE_OF)) and where != (home := f"tool.opgold.{_TABLE_OF[setting]}"):
        return BadInput(f"opgold does not read {key} where it is in [{where}]. Write {setting} under [{home}].")
    return None


def _refuse_lookalikes(document: dict[str, Any]) -> None:
    """[opgold], [tools.opgold] and [tool.opglod] are meant for us. Any other table is some other tool's."""
    places = {"": document} | {f"{name}.": table for name, table in document.items() if _meant(name, ["tool"])}
    for prefix, table in places.items():
        for name in table if isinstance(table, dict) else ():
            if _meant(name.partition(".")[0], ["opgold"]) and prefix + name != "tool.opgold":
                tables = ", ".join(f"[tool.opgold.{each}]" for each in SETTINGS)
                raise BadInput(f"opgold does not read [{prefix}{name}]. Its tables are {tables}.")


def _meant(name: str, choices: Iterable[str]) -> str | None:
    """The choice that is at most a slip of the finger away."""
    return next(iter(get_close_matches(name.lower().replace("_", "-"), choices, n=1, cutoff=0.82)), None)
